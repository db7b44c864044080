//! The tools, by subject. To add one, declare its arguments, implement `Tool`, and list it here.

mod arguments;
mod batch;
mod capture;
mod credentials;
mod export;
mod files;
mod forms;
mod logs;
mod navigation;
mod pointer;
mod reading;
mod tabs;
mod waiting;

pub(crate) use self::waiting::glob_pattern;
use crate::catalogue::Entry;

pub static ALL: &[Entry] = &[
    Entry::of::<navigation::Navigate>(),
    Entry::of::<navigation::NavigateBack>(),
    Entry::of::<navigation::HandleDialog>(),
    Entry::of::<reading::Snapshot>(),
    Entry::of::<reading::Find>(),
    Entry::of::<reading::Extract>(),
    Entry::of::<reading::Evaluate>(),
    Entry::of::<pointer::Click>(),
    Entry::of::<pointer::Hover>(),
    Entry::of::<pointer::Drag>(),
    Entry::of::<forms::Type>(),
    Entry::of::<forms::PressKey>(),
    Entry::of::<forms::SelectOption>(),
    Entry::of::<forms::FillForm>(),
    Entry::of::<credentials::FillCredential>(),
    Entry::of::<batch::Batch>(),
    Entry::of::<waiting::WaitFor>(),
    Entry::of::<waiting::Wait>(),
    Entry::of::<files::FileUpload>(),
    Entry::of::<files::DropData>(),
    Entry::of::<files::Download>(),
    Entry::of::<capture::TakeScreenshot>(),
    Entry::of::<capture::PdfSave>(),
    Entry::of::<capture::Resize>(),
    Entry::of::<capture::EmulateMedia>(),
    Entry::of::<logs::ConsoleMessages>(),
    Entry::of::<logs::NetworkRequests>(),
    Entry::of::<logs::NetworkRequest>(),
    Entry::of::<pointer::ClickXy>(),
    Entry::of::<pointer::MoveXy>(),
    Entry::of::<pointer::DragXy>(),
    Entry::of::<pointer::Wheel>(),
    Entry::of::<export::ExportTest>(),
    Entry::of::<tabs::Tabs>(),
    Entry::of::<tabs::List>(),
    Entry::of::<tabs::Switch>(),
    Entry::of::<tabs::Close>(),
];
