"""Sources supply the metrics. Each is imported when needed, so the demo never loads OCI's SDK."""

from ocimon.sources.oci.settings import OciSettings
from ocimon.sources.protocol import Source


def oci_configured() -> bool:
    """OCI counts as configured if any setting, config file or rc file exists, working or not."""
    settings = OciSettings.load()
    return bool(settings.model_fields_set or settings.rc_path) or settings.config_path.exists()


def open_source(demo: bool) -> Source:
    if demo:
        from ocimon.sources.demo import DemoSource

        return DemoSource()
    from ocimon.sources.oci.source import OciSource

    return OciSource(OciSettings.load())
