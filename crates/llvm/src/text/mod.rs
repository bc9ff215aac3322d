//! The text reader.

use crate::ReadOptions;
use brisel_ir::{Error, Function, GlobalId, Module, Result, Value};

pub(crate) struct Bodies<'a>(std::convert::Infallible, std::marker::PhantomData<&'a [u8]>);

#[derive(Default)]
pub(crate) struct Scratch;

pub(crate) fn read(_: &[u8], _: ReadOptions) -> Result<(Module, Bodies<'_>)> {
    Err(Error::unsupported("text input"))
}

impl Bodies<'_> {
    pub(crate) fn read(&self, _: &Module, _: GlobalId, _: &mut Function, _: &mut Scratch) -> Result<()> {
        match self.0 {}
    }

    pub(crate) fn size(&self, _: GlobalId) -> usize {
        match self.0 {}
    }

    pub(crate) fn locate(&self, _: &Module, _: GlobalId, _: Value) -> Option<usize> {
        match self.0 {}
    }
}
