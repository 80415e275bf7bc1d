"""All of them together."""

from fastapi import APIRouter

from whybox_workbench.evaluating import folders
from whybox_workbench.evaluating import frames as grabbing
from whybox_workbench.evaluating import labels as labelling
from whybox_workbench.evaluating import scores as scoring

router = APIRouter(prefix="/api/evaluate")
for part in (folders, grabbing, labelling, scoring):
    router.include_router(part.router)
