"""A network as a graph of its blocks."""

from torch import fx, nn


class _BlockTracer(fx.Tracer):
    """Looks inside sequences alone: a block stays whole, whatever its code does."""

    def is_leaf_module(self, module: nn.Module, name: str) -> bool:
        if isinstance(module, nn.Sequential) or name == "0":
            return False
        holds_sequence = any(isinstance(part, nn.Sequential) and len(part) > 1 for part in module.children())
        return name.count(".") > 2 or not holds_sequence


def trace_blocks(module: nn.Module) -> fx.GraphModule | None:
    """It shares its layers with `module`, under the prefix "0.". None if the code cannot be traced."""
    # Called from outside, its optional arguments keep their defaults instead of being traced.
    root = nn.Sequential(module).eval()
    try:
        return fx.GraphModule(root, _BlockTracer().trace(root))
    except Exception:  # Tracing runs the network's own code on stand-ins, which can fail in any way.
        return None
