"""A station's side of calibration, without a window."""

from flickerlab.display.agent import station_files
from flickerlab.protocol.instruments import LINEAR, Patch, Probe, Probed


class Examined:
    """A mixin that gives a stand-in station `ask`. Its files are real; set `lut` or `monitor` to disturb it."""

    lut = LINEAR
    monitor = "a" * 64
    patch = None

    def ask(self, request, timeout_s):
        if not isinstance(request, Probe | Patch):
            return station_files.answer(request, None)
        if isinstance(request, Patch):
            self.patch = request
        return Probed(
            id=request.id,
            monitor=self.monitor,
            monitor_name=f"monitor {self.monitor[0]}",
            lut=self.lut,
            lut_detail=f"The video LUT is {self.lut}.",
            patch=self.patch and self.patch.id,
        )
