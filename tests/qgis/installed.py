"""A QGIS with the zipped plugin installed in a profile of its own."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

from tests.service.live import PATIENCE

PACKAGE = Path(__file__).parents[2] / "qgis-plugin" / "package.py"
SETTINGS = "[PythonPlugins]\nsoilscape_qgis=true\n[auth]\nuse_password_helper=false\n"


class Installed:
    def __init__(self, prefix, folder, url=None):
        self.prefix, self.folder, self.url = prefix, folder, url
        self.profile = folder / "profiles" / "default"
        subprocess.run([sys.executable, PACKAGE, folder / "plugin.zip"], check=True)
        with zipfile.ZipFile(folder / "plugin.zip") as archive:
            archive.extractall(self.profile / "python" / "plugins")
        (self.profile / "QGIS").mkdir()
        (self.profile / "QGIS" / "QGIS3.ini").write_text(SETTINGS)
        (folder / "password").write_text("a master password\n")

    def environment(self):
        python = self.prefix / "share" / "qgis" / "python"
        return {
            "PATH": f"{self.prefix / 'bin'}{os.pathsep}{os.defpath}",
            "PYTHONPATH": f"{python}{os.pathsep}{python / 'plugins'}",
            "PROJ_DATA": str(self.prefix / "share" / "proj"),
            "GDAL_DATA": str(self.prefix / "share" / "gdal"),
            "QGIS_PREFIX_PATH": str(self.prefix),
            "QGIS_CUSTOM_CONFIG_PATH": str(self.folder),
            "QGIS_AUTH_PASSWORD_FILE": str(self.folder / "password"),
            "QT_QPA_PLATFORM": "offscreen",
            "HOME": str(self.folder),
            "TMPDIR": str(self.folder),
            "LANG": "C.UTF-8",
            "OPENBLAS_NUM_THREADS": "1",
        } | ({"SOILSCAPE_URL": self.url} if self.url else {})

    def start(self, *arguments, program="qgis_process"):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        command = [self.prefix / "bin" / program, *map(str, arguments)]
        return subprocess.Popen(command, env=self.environment(), text=True, **pipes)

    def call(self, *arguments, program="qgis_process", succeeds=True):
        """All that it prints."""
        with self.start(*arguments, program=program) as process:
            try:
                printed = process.communicate(timeout=PATIENCE)[0]
            finally:
                process.kill()
        assert (process.returncode == 0) == succeeds, printed
        assert "Traceback" not in printed, printed
        return printed

    def run(self, algorithm, succeeds=True, **parameters):
        return self.call("run", f"soilscape:{algorithm}", "--", *words(parameters), succeeds=succeeds)

    def desktop(self, scene, **arguments):
        """What a function of desktop.py returns, when run in QGIS's Python."""
        answer = self.folder / "answer.json"
        script = Path(__file__).with_name("desktop.py")
        self.call(script, scene, json.dumps(arguments, default=str), answer, program="python3")
        return json.loads(answer.read_text())


def words(parameters):
    lists = {name: value if isinstance(value, list) else [value] for name, value in parameters.items()}
    return [f"{name}={value}" for name, values in lists.items() for value in values]
