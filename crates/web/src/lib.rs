//! The bundles of the TypeScript in `web/`.

/// For our isolated world in each document.
pub const DRIVER: &str = include_str!(concat!(env!("OUT_DIR"), "/driver.js"));
/// For the same world, once a selector is used in it.
pub const LOCATORS: &str = include_str!(concat!(env!("OUT_DIR"), "/locators.js"));
/// For restoring and reading a site's storage. It declares `storage`.
pub const STORAGE: &str = include_str!(concat!(env!("OUT_DIR"), "/storage.js"));
/// For the page's own world.
pub const TRACKER: &str = include_str!(concat!(env!("OUT_DIR"), "/tracker.js"));
/// A function for the page's own world, while an editor's recorder is there. It calls the export that is named.
pub const RECORDER: &str = concat!(
    "(verb, detail) => {",
    include_str!(concat!(env!("OUT_DIR"), "/recorder.js")),
    "return recorder[verb](detail) }"
);
/// For each Node process under `onebrowser run`.
pub const PRELOAD: &str = include_str!(concat!(env!("OUT_DIR"), "/preload.js"));
