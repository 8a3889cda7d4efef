"""Self-contained HTML pages."""

from limen.reports.case import write_report
from limen.reports.page import write_page
from limen.reports.wording import age, percent, ratio
