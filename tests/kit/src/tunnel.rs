//! An HTTP proxy that takes CONNECT requests, as a company's does.

use std::io;
use std::net::SocketAddr;

use base64::prelude::{BASE64_STANDARD, Engine};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, copy_bidirectional};
use tokio::net::TcpStream;
use tokio::runtime::Runtime;

/// Leads to one address, whichever host is asked for.
pub struct Tunnel {
    address: SocketAddr,
    _runtime: Runtime,
}

impl Tunnel {
    /// Starts a proxy that requires this `USER:PASSWORD`.
    pub fn start(target: SocketAddr, login: &str) -> Self {
        let (listener, address, runtime) = crate::listen::on_loopback();
        let login = format!("Basic {}\r\n", BASE64_STANDARD.encode(login));
        runtime.spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(relay(client, target, login.clone()));
            }
        });
        Self {
            address,
            _runtime: runtime,
        }
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }
}

async fn relay(client: TcpStream, target: SocketAddr, login: String) -> io::Result<()> {
    let (mut client, mut head) = (BufReader::new(client), String::new());
    while client.read_line(&mut head).await? > "\r\n".len() {}
    if !head.starts_with("CONNECT ") || !head.contains(&login) {
        return client
            .write_all(b"HTTP/1.1 407 Proxy Authentication Required\r\n\r\n")
            .await;
    }
    let mut server = TcpStream::connect(target).await?;
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
    copy_bidirectional(&mut client, &mut server).await.map(drop)
}
