//! What a Service does: hands each new connection to a ready replica.

use std::io;
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

#[derive(Clone)]
pub struct Service {
    pub address: SocketAddr,
    endpoints: Arc<Mutex<Vec<SocketAddr>>>,
}

impl Service {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a loopback port");
        let service = Self {
            address: listener.local_addr().expect("its address"),
            endpoints: Arc::default(),
        };
        let shared = service.clone();
        thread::spawn(move || {
            for (count, client) in listener.incoming().flatten().enumerate() {
                // A connection that cannot be passed on is dropped, and the load counts that.
                shared.pick(count).map(|endpoint| forward(client, endpoint));
            }
        });
        service
    }

    pub fn set_endpoints(&self, endpoints: Vec<SocketAddr>) {
        *self.endpoints.lock().expect("the endpoints") = endpoints;
    }

    fn pick(&self, count: usize) -> Option<SocketAddr> {
        let endpoints = self.endpoints.lock().expect("the endpoints");
        Some(endpoints[count.checked_rem(endpoints.len())?])
    }
}

fn forward(client: TcpStream, endpoint: SocketAddr) -> io::Result<()> {
    let server = TcpStream::connect(endpoint)?;
    for (mut from, mut to) in [(client.try_clone()?, server.try_clone()?), (server, client)] {
        to.set_nodelay(true)?;
        thread::spawn(move || {
            io::copy(&mut from, &mut to).ok();
            to.shutdown(Shutdown::Write).ok();
        });
    }
    Ok(())
}
