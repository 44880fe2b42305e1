"""The vendor's routes, and the headings of its page."""

CONVERSATION_ROUTES = ("exportPdf", "exportTxt", "shareConversation", "unshareConversation")
WORK_ROUTES = ("getJob", *CONVERSATION_ROUTES)
KEY_CHANGES = ("createMemberKey", "revokeMemberKey")
MEMBER_ROUTES = ("listMembers", "getMember", "listMemberKeys", *KEY_CHANGES)
SETTLING = 3  # seconds in which a refund, or a debate's last rounds, may trail the news of its end

INTRODUCTION = "#myCouncil API v1"
QUICK_START = "#Quick start"
BALANCE = "#GET /api/v1/balance"
AUTO_CONFIG = "#POST /api/v1/auto-config"
DEBATE = "#POST /api/v1/debate"
JOB = "#GET /api/v1/jobs/{job_id}"
SHARING = "#Public share link"
EXPORTS = "#PDF / TXT export"
TEAM = "#Team members (owner only)"
ERRORS = "#Errors"
QUOTA = "#Quota & cost reference"
