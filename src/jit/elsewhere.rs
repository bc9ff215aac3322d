//! A system on which no image can be loaded.

use super::Image;
use crate::Result;

pub fn process_symbol(_: &[u8]) -> Option<*const ()> {
    None
}

#[derive(Debug)]
pub enum Loaded {}

impl Loaded {
    pub unsafe fn new(_: &Image, _: &mut dyn FnMut(&[u8]) -> Option<u64>) -> Result<Loaded> {
        Err(super::wrong_host())
    }

    pub fn symbol(&self, _: &[u8]) -> Option<*const ()> {
        match *self {}
    }
}
