"""The gaze models' public names, for `from flickerlab.analysis.gaze import api as gaze`."""

from ...controller.storage.gaze import read_gaze
from ...model.gaze.ages import AGE_GROUPS, AgeGroup, age_group
from ...model.gaze.biases import ViewingBiases, learn_biases
from ...model.gaze.detection import detect_fixations
from ...model.gaze.distributions import compare_groups, saccade_divergences
from ...model.gaze.fixations import Fixations, Saccades
from ...model.gaze.learned import chosen_saliency
from ...model.gaze.metrics import Comparison, Scores, score_map
from ...model.gaze.names import Bias, Saccadic, Saliency
from ...model.gaze.priors import Priors, viewing_biases
from ...model.gaze.recording import Recording, Samples
from ...model.gaze.saliency import saliency_map
from ...model.gaze.scanpaths import fixation_map, generate_scanpaths, scanpath_map
from ...model.gaze.search import search_time_s
from ..tracking.fixations import study_fixations
from ..tracking.joining import join_gaze
from .fixation_table import read_fixations
from .learning import learn_priors
from .overlays import write_overlay
from .plots import plot_biases
from .predicting import ScanpathOptions, write_saliency_maps, write_scanpaths
from .scoring import score_files
from .trackers import read_recordings

__all__ = [
    "AGE_GROUPS",
    "AgeGroup",
    "Bias",
    "Comparison",
    "Fixations",
    "Priors",
    "Recording",
    "Saccades",
    "Saccadic",
    "Saliency",
    "Samples",
    "ScanpathOptions",
    "Scores",
    "ViewingBiases",
    "age_group",
    "chosen_saliency",
    "compare_groups",
    "detect_fixations",
    "fixation_map",
    "generate_scanpaths",
    "join_gaze",
    "learn_biases",
    "learn_priors",
    "plot_biases",
    "read_fixations",
    "read_gaze",
    "read_recordings",
    "saccade_divergences",
    "saliency_map",
    "scanpath_map",
    "score_files",
    "score_map",
    "search_time_s",
    "study_fixations",
    "viewing_biases",
    "write_overlay",
    "write_saliency_maps",
    "write_scanpaths",
]
