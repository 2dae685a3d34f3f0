use crate::{Fault, Request, Route, Turn, Usage, Web};

#[derive(Clone, Debug)]
pub struct Client {
    web: Web,
}

impl Client {
    pub fn new(web: Web) -> Self {
        Self { web }
    }

    pub async fn chat(&self, _: &Route, _: &Request<'_>, _: &dyn Fn(&str)) -> Result<Turn, Fault> {
        Err(Fault::refused("no wire format is written yet"))
    }

    pub async fn embed(&self, _: &Route, _: &[&str]) -> Result<(Vec<Vec<f32>>, Usage), Fault> {
        Err(Fault::refused("no wire format is written yet"))
    }
}
