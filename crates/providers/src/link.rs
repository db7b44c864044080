//! Keeps a leased browser connected.

use std::sync::Arc;
use std::time::Duration;

use onebrowser_cdp::Queue;
use onebrowser_page::{Browser, Error};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use crate::lease::Lease;
use crate::socket::Socket;

const RETRY_PAUSE: Duration = Duration::from_millis(250);
const OBITUARY_TIMEOUT: Duration = Duration::from_secs(3);

/// Returns when the browser is lost for good, with the cause in whole sentences.
pub(crate) async fn keep_connected(
    browser: &Arc<Browser>,
    lease: &Lease,
    socket: Socket,
    mut queue: Queue,
    patience: Duration,
) -> String {
    let (connection, remote) = (browser.session.connection(), browser.as_remote());
    let mut cause = socket.carry(connection, &mut queue).await;
    let mut deadline = Instant::now() + patience;
    loop {
        remote.interrupt();
        connection.interrupt(&mut queue);
        let lost = format!("The connection to {} was lost: {cause}.", lease.name());
        let failure = match timeout_at(deadline, lease.connect()).await {
            Ok(Ok(socket)) => {
                let rejoin = async {
                    match timeout(patience, browser.rejoin()).await {
                        Ok(Ok(())) => tracing::info!(cause, "reconnected to {}", lease.name()),
                        Ok(Err(error @ Error::Invalid(_))) => return error.to_string(),
                        Ok(Err(error)) => return format!("It could not be restored: {error}"),
                        Err(_) => return "The browser does not answer on a new one.".into(),
                    }
                    std::future::pending().await
                };
                tokio::select! {
                    failure = rejoin => return format!("{lost} {failure}"),
                    broke = socket.carry(connection, &mut queue) => broke,
                }
            }
            Ok(Err(failure)) => failure,
            Err(_) => "no answer came".into(),
        };
        if !remote.is_interrupted() {
            (cause, deadline) = (failure, Instant::now() + patience);
            continue;
        }
        if let Ok(Some(obituary)) = timeout(OBITUARY_TIMEOUT, lease.obituary()).await {
            return obituary;
        }
        if Instant::now() + 2 * RETRY_PAUSE > deadline {
            return format!("{lost} Reconnecting failed for {} s: {failure}.", patience.as_secs_f64());
        }
        sleep(RETRY_PAUSE).await;
    }
}
