use crate::drops::block_on;
use async_trait::async_trait;
use profiled::{profiled, region};
use std::task::{Context, Poll, Waker};
use std::thread::sleep;
use std::time::Duration;

async fn yield_now() {
    let mut has_yielded = false;
    std::future::poll_fn(|_| {
        if std::mem::replace(&mut has_yielded, true) { Poll::Ready(()) } else { Poll::Pending }
    })
    .await;
}

#[profiled]
fn leaf() {
    sleep(Duration::from_millis(10));
}

#[profiled]
async fn inner() {
    leaf();
    yield_now().await;
    leaf();
}

#[profiled(by = id)]
async fn outer(id: u32) -> u32 {
    {
        region!("prepare");
    }
    inner().await;
    id
}

#[async_trait]
trait Service {
    async fn outside(&self) -> u32;
    async fn inside(&self, weight: u32) -> Box<dyn Send>;
}

struct First;
struct Second;

#[profiled]
#[async_trait]
impl Service for First {
    async fn outside(&self) -> u32 {
        // This is rewritten, as it might be a fork.
        "".chars().for_each(drop);
        inner().await;
        1
    }

    async fn inside(&self, _: u32) -> Box<dyn Send> {
        Box::new(1)
    }
}

#[async_trait]
impl Service for Second {
    async fn outside(&self) -> u32 {
        2
    }

    #[profiled(items = weight)]
    async fn inside(&self, weight: u32) -> Box<dyn Send> {
        inner().await;
        Box::new(2)
    }
}

impl First {
    #[profiled(by = self.weight())]
    fn boxed(&self) -> std::pin::Pin<Box<dyn Future<Output = u32>>> {
        Box::pin(async move { 1 })
    }

    fn weight(&self) -> u32 {
        1
    }
}

pub fn run() {
    assert_eq!(block_on(First.boxed()), 1);
    region!("main");
    let [mut moved, mut dropped] = [0, 1].map(|id| Box::pin(outer(id)));
    for future in [&mut moved, &mut dropped] {
        assert!(future.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
    }
    drop((dropped, outer(2)));
    leaf();
    sleep(Duration::from_secs(1));
    assert_eq!(std::thread::spawn(|| block_on(moved)).join().unwrap(), 0);

    for (service, number) in [(&First as &dyn Service, 1), (&Second, 2)] {
        assert_eq!(block_on(service.outside()), number);
        block_on(service.inside(3));
    }
}
