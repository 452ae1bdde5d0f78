"""Pitstop's prebuilt JupyterLab extension, and the launcher of its command."""


def _jupyter_labextension_paths() -> list[dict[str, str]]:
    return [{"src": "labextension", "dest": "jupyterlab-pitstop"}]
