"""The frame around the workspaces: header, notices, status bar and welcome page."""
