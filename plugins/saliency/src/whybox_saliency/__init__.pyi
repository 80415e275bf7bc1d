from .checking.api import Check as Check
from .checking.api import check as check
from .checking.api import why_no_check as why_no_check
