"""From a precision-typed graph to a plan. The pipeline and the device build with the same code."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from edgekiln.errors import ExportError, one_line
from edgekiln.runtime.backends.tensorrt_library import Library

Profile = tuple[int, int, int]
"""The least batch size, the one that kernels are chosen for, and the largest."""


class Build:
    """A parsed graph. `config` may be changed before `plan` is called."""

    def __init__(self, library: Library, graph: Path, profiles: Sequence[Profile]) -> None:
        trt = library.api
        self._library = library
        library.logger.complaints.clear()
        self._builder = trt.Builder(library.logger)
        self._network = self._builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
        # The parser owns the weights, so it has to outlive the build.
        self._parser = trt.OnnxParser(self._network, library.logger)
        if not self._parser.parse(graph.read_bytes()):
            self._refuse(library.cause())
        self.config: Any = self._builder.create_builder_config()
        image = tuple(self._network.get_input(0).shape)[1:]
        for batches in profiles:
            profile = self._builder.create_optimization_profile()
            profile.set_shape("pixels", *((batch, *image) for batch in batches))
            self.config.add_optimization_profile(profile)

    def plan(self) -> bytes:
        plan = self._builder.build_serialized_network(self._network, self.config)
        # It only warns when it reads an unsigned zero point as a signed one, and builds a wrong engine.
        if misread := [complaint for complaint in self._library.logger.complaints if "zero_point" in complaint]:
            self._refuse(one_line(Exception(misread[0])))
        if plan is None:
            self._refuse(self._library.cause())
        return bytes(plan)

    def _refuse(self, cause: str) -> NoReturn:
        raise ExportError(f"{self._library.title} refused the graph: {cause}. Choose another model or another target.")
