//! What a Service does: one port on loopback, whose connections go to each replica in turn.

use parking_lot::Mutex;
use std::collections::VecDeque;
use std::net::SocketAddr;
use std::sync::Arc;
use tokio::net::{TcpListener, TcpStream};

pub struct Front {
    pub port: u16,
    /// Taking one out leaves its connections open.
    pub endpoints: Arc<Mutex<VecDeque<SocketAddr>>>,
    _runtime: tokio::runtime::Runtime,
}

impl Front {
    pub fn start() -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let port = listener.local_addr().unwrap().port();
        let endpoints = Arc::<Mutex<VecDeque<SocketAddr>>>::default();
        let queue = endpoints.clone();
        runtime.spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                let mut queue = queue.lock();
                if let Some(next) = queue.pop_front() {
                    queue.push_back(next);
                    tokio::spawn(relay(client, next));
                }
            }
        });
        Self { port, endpoints, _runtime: runtime }
    }
}

async fn relay(mut client: TcpStream, endpoint: SocketAddr) -> std::io::Result<()> {
    let mut replica = TcpStream::connect(endpoint).await?;
    client.set_nodelay(true)?;
    replica.set_nodelay(true)?;
    tokio::io::copy_bidirectional(&mut client, &mut replica).await.map(drop)
}
