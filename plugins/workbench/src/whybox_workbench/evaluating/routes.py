"""All of them together."""

from fastapi import APIRouter

from whybox_workbench.evaluating import folders, grabbing, labelling, scoring

router = APIRouter(prefix="/api/evaluate")
for part in (folders, grabbing, labelling, scoring):
    router.include_router(part.router)
