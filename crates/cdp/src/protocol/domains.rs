//! The commands and events, by domain.

pub fn used() -> impl Iterator<Item = &'static super::Usage> {
    [
        browser::USED,
        debugger::USED,
        dom::USED,
        dom_storage::USED,
        emulation::USED,
        fetch::USED,
        input::USED,
        inspector::USED,
        log::USED,
        network::USED,
        page::USED,
        runtime::USED,
        storage::USED,
        target::USED,
    ]
    .into_iter()
    .flatten()
}

pub mod browser {
    use crate::protocol::Done;

    data! {
        Version { product: String, user_agent: String }
        Bounds { left: i32, top: i32, width: i32, height: i32, window_state: String }
        Window { window_id: i64, bounds: Bounds }
    }

    domain! { "Browser"
        commands {
            "getVersion" GetVersion {} -> Version;
            "getWindowForTarget" GetWindowForTarget { target_id: String } -> Window;
            "setWindowBounds" SetWindowBounds { window_id: i64, bounds: serde_json::Value } -> Done;
            "setDownloadBehavior" SetDownloadBehavior {
                behavior: &'static str, download_path: String, events_enabled: bool; browser_context_id: String
            } -> Done;
        }
        events {
            "downloadWillBegin" DownloadWillBegin { frame_id: String, guid: String, url: String, suggested_filename: String }
            "downloadProgress" DownloadProgress { guid: String, state: String, received_bytes: f64 }
        }
    }
}

pub mod debugger {
    use crate::protocol::Done;

    domain! { "Debugger"
        commands {
            "enable" Enable {} -> Done;
            "disable" Disable {} -> Done;
            "pause" Pause {} -> Done;
        }
    }
}

pub mod target {
    use serde_json::Value;

    use crate::protocol::Done;

    data! {
        TargetInfo {
            target_id: String, r#type: String, title: String, url: String, opener_id: Option<String>, can_access_opener: bool,
            browser_context_id: String, parent_frame_id: Option<String>, subtype: Option<String>,
        }
        NewContext { browser_context_id: String }
        NewTarget { target_id: String }
        NewSession { session_id: String }
        Described { target_info: TargetInfo }
        Targets { target_infos: Vec<TargetInfo> }
        Contexts { browser_context_ids: Vec<String> }
    }

    impl Attached {
        /// A page with no access to an opener waits for each session, even one that has detached. Any other target
        /// runs as soon as one session resumes it, which is for its own client to do.
        pub fn waits_for_every_session(&self) -> bool {
            let TargetInfo { r#type, can_access_opener, .. } = &self.target_info;
            self.waiting_for_debugger && matches!(r#type.as_str(), "page" | "tab") && !can_access_opener
        }
    }

    domain! { "Target"
        commands {
            "setAutoAttach" SetAutoAttach { auto_attach: bool, wait_for_debugger_on_start: bool, flatten: bool; filter: Value } -> Done;
            "setDiscoverTargets" SetDiscoverTargets { discover: bool; filter: Value } -> Done;
            "attachToTarget" AttachToTarget { target_id: String, flatten: bool } -> NewSession;
            "attachToBrowserTarget" AttachToBrowser {} -> NewSession;
            "createBrowserContext" CreateBrowserContext { ; proxy_server: String, proxy_bypass_list: &'static str } -> NewContext;
            "disposeBrowserContext" DisposeBrowserContext { browser_context_id: String } -> Done;
            "createTarget" CreateTarget { url: &'static str; browser_context_id: String, hidden: bool } -> NewTarget;
            "getBrowserContexts" GetBrowserContexts {} -> Contexts;
            "getTargets" GetTargets { filter: Value } -> Targets;
            "getTargetInfo" GetTargetInfo { target_id: String } -> Described;
            "closeTarget" CloseTarget { target_id: String } -> Done;
            "detachFromTarget" DetachFromTarget { session_id: String } -> Done;
        }
        events {
            "attachedToTarget" Attached { session_id: String, target_info: TargetInfo, waiting_for_debugger: bool }
            "targetCreated" Created { target_info: TargetInfo }
            "targetInfoChanged" InfoChanged { target_info: TargetInfo }
            "targetDestroyed" Destroyed { target_id: String }
            "targetCrashed" Crashed { target_id: String }
            "detachedFromTarget" Detached { session_id: String }
        }
    }
}

pub mod page {
    use serde::Serialize;

    use crate::protocol::Done;

    data! {
        Frame { id: String, parent_id: Option<String>, loader_id: String, url: String, url_fragment: String, unreachable_url: Option<String> }
        FrameTree { frame: Frame, child_frames: Vec<FrameTree> }
        Frames { frame_tree: FrameTree }
        Navigated { loader_id: Option<String>, error_text: String, is_download: bool }
        HistoryEntry { id: i64, url: String }
        History { current_index: usize, entries: Vec<HistoryEntry> }
        Base64 { data: String }
        Script { identifier: String }
        World { execution_context_id: i64 }
        Size { width: f64, height: f64 }
        LayoutMetrics { css_content_size: Size }
        ScreencastMetadata { page_scale_factor: f64, device_width: f64, device_height: f64 }
    }

    #[derive(Debug, Clone, Copy, Serialize)]
    pub struct Clip {
        pub x: f64,
        pub y: f64,
        pub width: f64,
        pub height: f64,
        pub scale: f64,
    }

    domain! { "Page"
        commands {
            "enable" Enable {} -> Done;
            "setLifecycleEventsEnabled" SetLifecycleEventsEnabled { enabled: bool } -> Done;
            "addScriptToEvaluateOnNewDocument" AddScript {
                source: std::borrow::Cow<'static, str>, run_immediately: bool; world_name: &'static str
            } -> Script;
            "removeScriptToEvaluateOnNewDocument" RemoveScript { identifier: String } -> Done;
            "createIsolatedWorld" CreateIsolatedWorld { frame_id: String, world_name: &'static str } -> World;
            "setInterceptFileChooserDialog" SetInterceptFileChooser { enabled: bool } -> Done;
            "navigate" Navigate { url: String } -> Navigated;
            "getFrameTree" GetFrameTree {} -> Frames;
            "reload" Reload {} -> Done;
            "startScreencast" StartScreencast {
                format: &'static str, quality: u8, max_width: u32, max_height: u32, max_frames_in_flight: u8,
                send_last_frame: bool
            } -> Done;
            "screencastFrameAck" AckScreencastFrame { session_id: i64 } -> Done;
            "stopScreencast" StopScreencast {} -> Done;
            "stopLoading" StopLoading {} -> Done;
            "getNavigationHistory" GetNavigationHistory {} -> History;
            "navigateToHistoryEntry" NavigateToHistoryEntry { entry_id: i64 } -> Done;
            "handleJavaScriptDialog" HandleDialog { accept: bool; prompt_text: String } -> Done;
            "bringToFront" BringToFront {} -> Done;
            "crash" Crash {} -> Done;
            "getLayoutMetrics" GetLayoutMetrics {} -> LayoutMetrics;
            "captureScreenshot" CaptureScreenshot {
                format: &'static str, capture_beyond_viewport: bool, optimize_for_speed: bool; clip: Clip
            } -> Base64;
            "printToPDF" PrintToPdf { print_background: bool } -> Base64;
        }
        events {
            "frameAttached" FrameAttached { frame_id: String, parent_frame_id: String }
            "frameDetached" FrameDetached { frame_id: String, reason: String }
            "frameRequestedNavigation" RequestedNavigation { frame_id: String, url: String, disposition: String }
            "frameStartedNavigating" StartedNavigating { frame_id: String, url: String, loader_id: String }
            "frameNavigated" FrameNavigated { frame: Frame, r#type: String }
            "navigatedWithinDocument" NavigatedWithinDocument { frame_id: String, url: String }
            "frameStoppedLoading" StoppedLoading { frame_id: String }
            "lifecycleEvent" Lifecycle { frame_id: String, loader_id: String, name: String }
            "javascriptDialogOpening" DialogOpening { r#type: String, message: String, default_prompt: String }
            "javascriptDialogClosed" DialogClosed {}
            "screencastFrame" ScreencastFrame { data: String, metadata: ScreencastMetadata, session_id: i64 }
            "fileChooserOpened" FileChooserOpened { frame_id: String, mode: String, backend_node_id: Option<i64> }
        }
    }
}

pub mod runtime {
    use serde::Serialize;
    use serde_json::Value;

    use crate::protocol::Done;

    data! {
        PropertyPreview { name: String, r#type: String, value: String }
        Preview { overflow: bool, properties: Vec<PropertyPreview> }
        RemoteObject {
            r#type: String, subtype: Option<String>, value: Value, unserializable_value: Option<String>,
            description: Option<String>, object_id: Option<String>, preview: Option<Preview>,
        }
        CallFrame { url: String, line_number: i64 }
        StackTrace { call_frames: Vec<CallFrame> }
        Exception { text: String, url: String, line_number: i64, exception: Option<RemoteObject> }
        Evaluated { result: RemoteObject, exception_details: Option<Exception> }
        ContextData { is_default: bool, frame_id: String }
        ExecutionContext { id: i64, unique_id: String, name: String, aux_data: ContextData }
    }

    #[derive(Debug, Clone, Serialize)]
    #[serde(rename_all = "camelCase")]
    pub enum Argument {
        Value(Value),
        ObjectId(String),
    }

    domain! { "Runtime"
        commands {
            "enable" Enable {} -> Done;
            "runIfWaitingForDebugger" Resume {} -> Done;
            "addBinding" AddBinding { name: &'static str, execution_context_name: &'static str } -> Done;
            "terminateExecution" TerminateExecution {} -> Done;
            "releaseObjectGroup" ReleaseObjectGroup { object_group: String } -> Done;
            "evaluate" Evaluate {
                expression: String, await_promise: bool, user_gesture: bool, generate_preview: bool;
                unique_context_id: String, object_group: String
            } -> Evaluated;
            "callFunctionOn" CallFunctionOn {
                function_declaration: &'static str, arguments: Vec<Argument>, return_by_value: bool, await_promise: bool,
                user_gesture: bool, generate_preview: bool;
                unique_context_id: String, object_id: String, object_group: String
            } -> Evaluated;
        }
        events {
            "executionContextCreated" ContextCreated { context: ExecutionContext }
            "executionContextDestroyed" ContextDestroyed { execution_context_unique_id: String }
            "executionContextsCleared" ContextsCleared {}
            "bindingCalled" BindingCalled { name: String, payload: String }
            "consoleAPICalled" ConsoleCalled { r#type: String, args: Vec<RemoteObject>, stack_trace: StackTrace, timestamp: f64 }
            "exceptionThrown" ExceptionThrown { exception_details: Exception, timestamp: f64 }
        }
    }
}

pub mod dom {
    use super::runtime::RemoteObject;
    use crate::protocol::Done;

    data! {
        Node { backend_node_id: i64, frame_id: String, shadow_roots: Vec<Node>, shadow_root_type: String }
        Described { node: Node }
        Resolved { object: RemoteObject }
        Search { search_id: String, result_count: usize }
        SearchResults { node_ids: Vec<i64> }
    }

    domain! { "DOM"
        commands {
            "disable" Disable {} -> Done;
            "getDocument" GetDocument { depth: u32 } -> Done;
            "describeNode" DescribeNode { object_id: String } -> Described;
            "getFrameOwner" GetFrameOwner { frame_id: String } -> Node;
            "resolveNode" ResolveNode { object_group: String; execution_context_id: i64, node_id: i64, backend_node_id: i64 } -> Resolved;
            "performSearch" PerformSearch { query: &'static str } -> Search;
            "getSearchResults" GetSearchResults { search_id: String, from_index: usize, to_index: usize } -> SearchResults;
            "setFileInputFiles" SetFileInputFiles { files: Vec<String>; backend_node_id: i64, object_id: String } -> Done;
        }
    }
}

pub mod input {
    use serde_json::Value;

    use crate::protocol::Done;

    domain! { "Input"
        commands {
            "dispatchMouseEvent" MouseEvent {
                r#type: &'static str, x: f64, y: f64, modifiers: u8;
                button: &'static str, buttons: u8, click_count: u8, force: f64, delta_x: f64, delta_y: f64
            } -> Done;
            "dispatchKeyEvent" KeyEvent {
                r#type: &'static str, modifiers: u8, key: String, code: String, windows_virtual_key_code: u8, location: u8,
                text: String, commands: Vec<&'static str>; auto_repeat: bool, is_keypad: bool
            } -> Done;
            "insertText" InsertText { text: String } -> Done;
            "imeSetComposition" SetComposition { text: String, selection_start: usize, selection_end: usize } -> Done;
            "setInterceptDrags" SetInterceptDrags { enabled: bool } -> Done;
            "dispatchDragEvent" DragEvent { r#type: &'static str, x: f64, y: f64, data: Value } -> Done;
            "cancelDragging" CancelDragging {} -> Done;
        }
        events {
            "dragIntercepted" DragIntercepted { data: Value }
        }
    }
}

pub mod emulation {
    use serde_json::Value;

    use crate::protocol::Done;

    domain! { "Emulation"
        commands {
            "setDeviceMetricsOverride" SetDeviceMetrics { width: u32, height: u32, device_scale_factor: f64, mobile: bool } -> Done;
            "setFocusEmulationEnabled" SetFocusEmulation { enabled: bool } -> Done;
            "setEmulatedMedia" SetEmulatedMedia { media: String, features: Vec<Value> } -> Done;
            "setDefaultBackgroundColorOverride" SetDefaultBackground { ; color: Value } -> Done;
        }
    }
}

pub mod network {
    use std::collections::BTreeMap;

    use crate::protocol::Done;

    pub type Headers = BTreeMap<String, String>;

    data! {
        Request { url: String, method: String, headers: Headers, has_post_data: bool }
        Response { status: u16, status_text: String, headers: Headers }
        Body { body: String, base64_encoded: bool }
        PostData { post_data: String }
        Resource { net_error_name: String }
        Loaded { resource: Resource }
    }

    domain! { "Network"
        commands {
            "enable" Enable { max_total_buffer_size: u32, max_resource_buffer_size: u32, max_post_data_size: u32 } -> Done;
            "loadNetworkResource" LoadResource { frame_id: String, url: String, options: serde_json::Value } -> Loaded;
            "getCookies" GetCookies {} -> super::storage::Cookies;
            "setBypassServiceWorker" SetBypassServiceWorker { bypass: bool } -> Done;
            "getResponseBody" GetResponseBody { request_id: String } -> Body;
            "getRequestPostData" GetRequestPostData { request_id: String } -> PostData;
        }
        events {
            "requestWillBeSent" WillBeSent {
                request_id: String, frame_id: String, request: Request, r#type: String, redirect_response: Option<Response>
            }
            "responseReceived" ResponseReceived { request_id: String, response: Response }
            "loadingFinished" Finished { request_id: String }
            "loadingFailed" Failed { request_id: String, error_text: String }
        }
    }
}

pub mod fetch {
    use serde_json::Value;

    use super::network::Request;
    use crate::protocol::Done;

    #[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
    pub struct Header {
        pub name: String,
        pub value: String,
    }

    data! { Challenge { source: String, origin: String, realm: String } }

    domain! { "Fetch"
        commands {
            "disable" Disable {} -> Done;
            "enable" Enable { patterns: Value, handle_auth_requests: bool } -> Done;
            "continueWithAuth" ContinueWithAuth { request_id: String, auth_challenge_response: Value } -> Done;
            "continueRequest" Continue { request_id: String } -> Done;
            "continueResponse" ContinueResponse { request_id: String, response_code: u16, response_headers: Vec<Header> } -> Done;
            "failRequest" Fail { request_id: String, error_reason: &'static str } -> Done;
            "fulfillRequest" Fulfill { request_id: String, response_code: u16, response_headers: Vec<Header>, body: String } -> Done;
        }
        events {
            "authRequired" AuthRequired { request_id: String, frame_id: String, auth_challenge: Challenge }
            "requestPaused" Paused {
                request_id: String, request: Request, frame_id: String, response_error_reason: Option<String>,
                response_status_code: u16, response_headers: Vec<Header>
            }
        }
    }
}

pub mod storage {
    use serde_json::value::RawValue;

    use crate::protocol::Done;

    data! { Cookies { cookies: Box<RawValue> } }

    domain! { "Storage"
        commands {
            "getCookies" GetCookies { ; browser_context_id: String } -> Cookies;
            "setCookies" SetCookies { cookies: Box<RawValue>; browser_context_id: String } -> Done;
            "trackIndexedDBForStorageKey" TrackIndexedDb { storage_key: String } -> Done;
        }
        events {
            "indexedDBContentUpdated" Written { storage_key: String, database_name: String }
            "indexedDBListUpdated" Listed { storage_key: String }
        }
    }
}

pub mod dom_storage {
    use crate::protocol::Done;

    data! { Id { storage_key: String, is_local_storage: bool } }

    domain! { "DOMStorage"
        commands { "enable" Enable {} -> Done; }
        events {
            "domStorageItemAdded" Added { storage_id: Id, key: String }
            "domStorageItemUpdated" Updated { storage_id: Id, key: String }
            "domStorageItemRemoved" Removed { storage_id: Id, key: String }
            "domStorageItemsCleared" Cleared { storage_id: Id }
        }
    }
}

pub mod log {
    use crate::protocol::Done;

    data! { Entry { source: String, level: String, text: String, url: String, line_number: i64, timestamp: f64 } }

    domain! { "Log"
        commands { "enable" Enable {} -> Done; }
        events { "entryAdded" EntryAdded { entry: Entry } }
    }
}

pub mod inspector {
    use crate::protocol::Done;

    domain! { "Inspector"
        commands { "enable" Enable {} -> Done; }
        events {
            "targetCrashed" Crashed {}
            "targetReloadedAfterCrash" Reloaded {}
        }
    }
}
