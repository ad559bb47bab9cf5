//! What each layer of the stack implements, and how layers are stacked.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use crate::protocol::{Call, Reply};

/// One concern of the proxy. It sees a call on its way in, and the reply on its way out.
pub trait Concern: Send + Sync + 'static {
    fn handle(&self, call: Call, next: &Next) -> impl Future<Output = Reply> + Send;
}

/// The rest of the stack, down to the provider. Every failure has become a reply by then.
#[derive(Clone)]
pub struct Next(Arc<dyn Answer>);

impl Next {
    pub fn from_fn<F>(answer: impl Fn(Call) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Reply> + Send + 'static,
    {
        Self(Arc::new(answer))
    }

    pub fn send(&self, call: Call) -> BoxFuture<'_, Reply> {
        self.0.answer(call)
    }
}

/// The layers of a stack, from the top.
#[derive(Default)]
pub struct Layers(Vec<Box<dyn FnOnce(Next) -> Next>>);

impl Layers {
    pub fn then(mut self, concern: Arc<impl Concern>) -> Self {
        self.0.push(Box::new(|next| Next(Arc::new(Layer { concern, next }))));
        self
    }

    pub fn then_if_any(self, concern: Option<Arc<impl Concern>>) -> Self {
        concern.into_iter().fold(self, Self::then)
    }

    pub fn above(self, bottom: Next) -> Next {
        self.0.into_iter().rfold(bottom, |next, layer| layer(next))
    }
}

/// Its future borrows from the stack, so a call costs one allocation in each layer.
trait Answer: Send + Sync {
    fn answer(&self, call: Call) -> BoxFuture<'_, Reply>;
}

struct Layer<C> {
    concern: Arc<C>,
    next: Next,
}

impl<C: Concern> Answer for Layer<C> {
    fn answer(&self, call: Call) -> BoxFuture<'_, Reply> {
        Box::pin(self.concern.handle(call, &self.next))
    }
}

impl<A, F> Answer for A
where
    A: Fn(Call) -> F + Send + Sync,
    F: Future<Output = Reply> + Send + 'static,
{
    fn answer(&self, call: Call) -> BoxFuture<'_, Reply> {
        Box::pin(self(call))
    }
}
