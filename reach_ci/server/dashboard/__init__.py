"""Pages that show what ran and what needs attention. They run no script."""

from reach_ci.server.dashboard.notices import with_notice
from reach_ci.server.dashboard.routes import error_page, router, sign_in_page

__all__ = ["error_page", "router", "sign_in_page", "with_notice"]
