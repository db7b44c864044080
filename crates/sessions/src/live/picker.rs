//! Pick Locator: names the element at a point. The page gets no input.

use std::sync::Arc;

use onebrowser_page::{Point, Tab};
use tokio::sync::watch;

use super::messages::Update;
use super::viewer::Person;

/// The tab, the point, and the viewer's number for the question.
pub(super) type Question = Option<(Arc<Tab>, Point, u32)>;

/// Answers only the latest question, as the pointer may be quicker than the page. Ends when the viewer has gone.
pub(super) async fn serve(person: Arc<Person>, mut questions: watch::Receiver<Question>) {
    while questions.changed().await.is_ok() {
        let Some((tab, point, serial)) = questions.borrow_and_update().clone() else { continue };
        person.wake_page().await;
        let (mut locator, anchor) = tab.pick(point).await.unzip();
        locator.iter_mut().for_each(|locator| person.session.secrets.hide(locator));
        person.tell(Update::Picked { serial, locator, anchor });
    }
}
