//! The chat agent: a model's loop over the tool catalogue. It knows no HTTP route and no CDP.
