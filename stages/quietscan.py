"""Makes `import quietscan` in a stage mean this project's own source, whatever is installed."""

import gc
import sys
from importlib import import_module
from pathlib import Path

gc.disable()  # until `stage.run`: sweeping while it imports costs a stage a sixth of its start
sys.path.insert(0, str(Path(__file__).parents[1] / "src"))
del sys.modules[__name__]
import_module(__name__)
