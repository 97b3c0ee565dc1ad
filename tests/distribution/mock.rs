//! A registry that does as a test says.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

/// A status with any headers after it, and a body.
pub type Reply = (String, Vec<u8>);

/// A plain HTTP server that remembers each request's head.
pub struct Mock {
    pub host: String,
    heads: Arc<Mutex<String>>,
}

impl Mock {
    /// `answer` is given the path and the whole head.
    pub fn start(answer: impl Fn(&str, &str) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a port");
        let host = listener.local_addr().expect("an address").to_string();
        let heads = Arc::<Mutex<String>>::default();
        let seen = Arc::clone(&heads);
        let serve = Arc::new(move |mut stream: TcpStream| {
            let (status, body) = read_request(&stream).map_or(bare("400 Bad Request"), |head| {
                seen.lock().expect("the heads").push_str(&head);
                answer(head.split(' ').nth(1).expect("a path"), &head)
            });
            let head = format!(
                "HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n",
                body.len()
            );
            stream.write_all(&[head.as_bytes(), &body].concat()).ok();
        });
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let serve = Arc::clone(&serve);
                thread::spawn(move || serve(stream));
            }
        });
        Self { host, heads }
    }

    pub fn heads(&self) -> String {
        self.heads.lock().expect("the heads").clone()
    }
}

pub fn bare(status: &str) -> Reply {
    (status.to_owned(), Vec::new())
}

pub fn ok(body: impl Into<Vec<u8>>) -> Reply {
    ("200 OK".to_owned(), body.into())
}

/// Its head and its body. None if it is not HTTP.
fn read_request(stream: &TcpStream) -> Option<String> {
    let mut reader = BufReader::new(stream);
    reader
        .fill_buf()
        .ok()?
        .first()
        .filter(|it| it.is_ascii_uppercase())?;
    let lines = (&mut reader)
        .lines()
        .map_while(Result::ok)
        .take_while(|it| !it.is_empty());
    let mut request = String::from_iter(lines.map(|it| it + "\n"));
    let length = request
        .lines()
        .find_map(|it| it.strip_prefix("content-length: ")?.parse().ok());
    reader
        .take(length.unwrap_or(0))
        .read_to_string(&mut request)
        .ok()?;
    Some(request)
}
