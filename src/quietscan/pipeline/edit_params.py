"""The edits to params.yaml that `make` offers as variables."""

import copy
import io
from pathlib import Path

from pydantic import PositiveInt
from ruamel.yaml import YAML, RoundTripRepresenter, ScalarNode

from quietscan.arguments import checked, require_known
from quietscan.data.own import archives_in
from quietscan.errors import QuietscanError
from quietscan.files import write_atomically
from quietscan.pipeline import params

DROP = Path("data", "scans", "main")
# git tracks params.yaml and dvc.lock, and a folder's name may be a patient's: they get this link.
LINK = Path("data", "scans", "linked")


def choose(scale: str, scans: str, repeats: str = "", claims: str = "") -> None:
    """Change what is given, and keep the file's comments. Own scans make the results private."""
    require_known([scale] if scale else [], params.read("scales", dict), "scale")
    yaml = YAML()
    yaml.width, yaml.preserve_quotes = 1000, True  # DVC's reader needs those of an address
    yaml.representer.add_representer(type(None), _null)
    document = yaml.load(params.FILE)
    before = copy.deepcopy(document)
    if scale:
        document["scale"] = scale
    if repeats:
        from quietscan.pipeline.claim_targets import chosen, work_for
        from quietscan.pipeline.recipes import read_repeats

        count, runs = checked(PositiveInt, repeats, "repeats"), document["runs"]
        if not claims:
            document["repeats"] = count
        for run in work_for(chosen([claims])).runs if claims else ():
            if count > read_repeats(run):  # another claim may need the seeds that it has
                runs[run]["repeats"] = count
    if scans:
        folder = Path(scans).expanduser()
        if not (folder.is_dir() or archives_in(folder)):
            raise QuietscanError(f"{folder} is not a folder, nor a zip or tar archive")
        if folder.resolve() == DROP.resolve():
            document["scans"]["main"] = DROP.as_posix()
        else:
            target = folder.resolve()
            LINK.unlink(missing_ok=True)
            LINK.symlink_to(target, target_is_directory=target.is_dir())
            document["scans"]["main"] = LINK.as_posix()
        document["results"] = "private"
    if document != before:
        text = io.BytesIO()
        yaml.dump(document, text)
        write_atomically(params.FILE, text.getvalue())


def _null(representer: RoundTripRepresenter, _: None) -> ScalarNode:
    return representer.represent_scalar("tag:yaml.org,2002:null", "null")
