# isort: skip_file

# To explain a detection in memory.
from ._explain.api import explain as explain
from ._explain.explanation import Explanation as Explanation
from ._explain.hidden import score_hidden as score_hidden
from ._model.loader import load_model as load_model
from ._model.model import Model as Model
from .detections import Detection as Detection
from .errors import WhyboxError as WhyboxError
from .media import open_media as open_media

# To write a plugin.
from .adapter import Adapter as Adapter
from .adapter import Backend as Backend
from .adapter import BlackBox as BlackBox
from .adapter import Gradient as Gradient
from .adapter import ModelSource as ModelSource
from .adapter import Reference as Reference
from .detections import Candidate as Candidate
from .detections import Edit as Edit
from .detections import Prediction as Prediction
from .explainer import Explainer as Explainer
from .explainer import Result as Result
from .explainer import Subject as Subject
from .hookspecs import hookimpl as hookimpl
from .ingredients import Baseline as Baseline
from .ingredients import Score as Score
from .matching import Outcome as Outcome
from .registry import Registry as Registry
from .settings import MethodSettings as MethodSettings
from .settings import ModelOptions as ModelOptions
from .settings import PerturbationSettings as PerturbationSettings
from .study._origin import Origin as Origin

# To make a project and choose its events.
from .store._events import Event as Event
from .store._project import Project as Project
from .study._events import Chosen as Chosen
from .study._events import list_events as list_events
from .study._events import remove_events as remove_events
from .study._events import set_purpose as set_purpose
from .study._given_events import add_detections as add_detections
from .study._model_events import pick_events as pick_events
from .study._moved_files import relink as relink
from .study._project_files import Added as Added
from .study._project_files import add_files as add_files
from .study._project_files import init_project as init_project
from .study._selection import Selection as Selection
from .study._table_events import import_events as import_events
from .study.excel import excel_copies as excel_copies

# To list, name and remove what is in a project.
from ._items import Item as Item
from ._items import ItemKind as ItemKind
from .store._removed import Removal as Removal
from .study._items import list_items as list_items
from .study._items import rename as rename
from .study._removal import list_removals as list_removals
from .study._removal import remove as remove
from .study._removal import undo_removal as undo_removal
from .study._removal_plan import RemovalPlan as RemovalPlan
from .study._removal_plan import plan_removal as plan_removal

# To answer the five questions.
from .questions._report import Report as Report
from .questions._report import report as report
from .questions._report_files import list_reports as list_reports
from .questions._status import five_questions as five_questions
from .questions._validate import Validation as Validation
from .questions._validate import validate as validate

# To make runs and read them.
from ._runner.detection_table import detect_folder as detect_folder
from ._runner.detection_table import detect_source as detect_source
from ._runner.project_run import run as run
from ._runner.revisit import Revisit as Revisit
from ._runner.single_frame import explain_source as explain_source
from .store._runs import Run as Run
from .study._standing import Standing as Standing
from .study._current_run import current_run as current_run
from .study._current_run import ranked_runs as ranked_runs
