//! Refusals that hold the places of the passes that have not landed. Delete each as its pass lands.
#![allow(unused)]
use brisel_codegen::{Subtarget, mir};
use brisel_ir::{analysis::*, *};
use brisel_object::FunctionCode;
#[derive(Default)]
pub struct Legalizer;
impl Legalizer {
    pub fn run(&mut self, _: &Module, _: &mut Function, _: &Subtarget, _: &Cfg) -> Result<bool> {
        Ok(false)
    }
}
#[derive(Default)]
pub struct Selector;
impl Selector {
    pub fn prepare(&mut self, _: &Module) {}
    pub fn run(
        &mut self,
        _: &Module,
        _: &Function,
        _: &ControlFlow,
        _: &Subtarget,
        _: &mut mir::Function,
    ) -> Result<()> {
        Err(Error::unsupported("selection"))
    }
}
#[derive(Default)]
pub struct Finisher;
impl Finisher {
    pub fn run(&mut self, _: &Module, _: &Function, _: &mut mir::Function, _: &Subtarget) -> Result<FunctionCode> {
        Err(Error::unsupported("finishing"))
    }
}
