"""Pages that show what ran and what needs attention. They only read, and run no script."""

from reach_ci.server.dashboard.routes import router, sign_in_page

__all__ = ["router", "sign_in_page"]
