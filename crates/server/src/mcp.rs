//! The catalogue as an MCP server, the same on stdio and on HTTP.

use std::path::PathBuf;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use onebrowser_sessions::{Reply, Request, Settings, catalogue, usable_workspace};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use tokio::time::timeout;
use url::Url;

use crate::VERSION;
use crate::local::Link;

/// Some clients declare roots and never answer.
const ROOTS_TIMEOUT: Duration = Duration::from_secs(2);

static TOOLS: LazyLock<Vec<Tool>> = LazyLock::new(|| {
    let declare = |entry: &catalogue::Entry| {
        let (description, schema) = entry.describe();
        Tool::new(entry.name, description, schema).with_annotations(ToolAnnotations::new().read_only(entry.read_only))
    };
    catalogue::ALL.iter().map(declare).collect()
});

/// What MCP itself tells of a client.
pub(crate) struct Caller {
    name: Option<String>,
    roots: Vec<PathBuf>,
}

impl Caller {
    /// The first root is the workspace, and files may be in the others too.
    pub fn apply_to(self, mut settings: Settings) -> Settings {
        let mut roots = self.roots.into_iter();
        settings.name = self.name.unwrap_or(settings.name);
        settings.workspace = roots.next().or(settings.workspace);
        settings.allowed_paths.extend(roots);
        settings
    }
}

/// Where a transport's calls go.
pub(crate) trait Backend: Send + Sync + 'static {
    fn call(
        &self,
        caller: Caller,
        request: Request,
        context: &RequestContext<RoleServer>,
    ) -> impl Future<Output = Reply> + Send;
}

pub(crate) struct Handler<B> {
    backend: B,
    /// `None` until the client has been asked.
    roots: tokio::sync::Mutex<Option<Vec<PathBuf>>>,
}

impl<B> Handler<B> {
    pub fn new(backend: B) -> Self {
        Self { backend, roots: tokio::sync::Mutex::default() }
    }

    #[expect(deprecated, reason = "the newest MCP drops roots, but today's editors still give their folders this way")]
    async fn roots(&self, context: &RequestContext<RoleServer>) -> Vec<PathBuf> {
        let mut roots = self.roots.lock().await;
        if roots.is_none() && context.client_capabilities().is_some_and(|capabilities| capabilities.roots.is_some()) {
            let listed = timeout(ROOTS_TIMEOUT, context.peer.list_roots()).await.ok().and_then(Result::ok);
            let folder = |root: rmcp::model::Root| usable_workspace(&Url::parse(&root.uri).ok()?.to_file_path().ok()?);
            *roots = Some(listed.into_iter().flat_map(|listed| listed.roots).filter_map(folder).collect());
        }
        roots.clone().unwrap_or_default()
    }
}

impl<B: Backend> ServerHandler for Handler<B> {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("onebrowser", VERSION))
            .with_instructions(catalogue::INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(TOOLS.clone()))
    }

    async fn call_tool(
        &self,
        params: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let caller =
            Caller { name: context.client_info().map(|info| info.name.clone()), roots: self.roots(&context).await };
        let request =
            Request { tool: params.name.into(), args: params.arguments.unwrap_or_default().into(), base_dir: None };
        let Reply { success, text, images, .. } = self.backend.call(caller, request, &context).await;
        let images = images.into_iter().map(|image| ContentBlock::image(image.base64, image.mime_type));
        let content = [ContentBlock::text(text)].into_iter().chain(images).collect();
        Ok(if success { CallToolResult::success(content) } else { CallToolResult::error(content) }.into())
    }

    async fn on_roots_list_changed(&self, _: NotificationContext<RoleServer>) {
        self.roots.lock().await.take();
    }
}

struct OverLink {
    link: Arc<Link>,
    settings: Settings,
}

impl Backend for OverLink {
    async fn call(&self, caller: Caller, request: Request, context: &RequestContext<RoleServer>) -> Reply {
        self.link.call(caller.apply_to(self.settings.clone()), request, context.ct.clone()).await
    }
}

/// Serves one client on standard input and output, until it closes them.
pub async fn serve_stdio(link: Link, settings: Settings) -> anyhow::Result<()> {
    let link = Arc::new(link);
    let handler = Handler::new(OverLink { link: link.clone(), settings });
    tokio::spawn(async move { link.warm_up().await });
    handler.serve(rmcp::transport::stdio()).await?.waiting().await?;
    Ok(())
}
