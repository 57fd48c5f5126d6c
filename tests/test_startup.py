import subprocess
import sys

PROGRAM = """
import sys
from m3link.pipelines.startup import import_beam

import_beam([])
import pyarrow as pa

table = pa.table({"text": ["a"]})
assert "apache_beam" in sys.modules and not {"pandas", "boto3", "pymongo"} & sys.modules.keys()
assert table.to_pandas()["text"].tolist() == ["a"]
"""


def test_beam_starts_without_what_no_job_uses_and_pandas_still_works():
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
