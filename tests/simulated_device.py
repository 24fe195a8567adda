"""A second device that needs no GPU. It computes on the CPU, and is as strict as CUDA and MPS together.

It refuses to mix its tensors with the host's, has no float64 and no `.numpy()`, casts under autocast as CUDA does,
raises wherever the host would have to wait while that is forbidden, and can be short of memory.

Importing this registers a backend for the rest of the process, so only tests/on_device.py may, in one of its own.
"""

from contextlib import contextmanager
from types import SimpleNamespace

import torch
from torch.utils import _pytree as pytree
from torch.utils import backend_registration
from torch.utils._python_dispatch import TorchDispatchMode

NAME = "simulated"
aten = torch.ops.aten
# `most_values` is the size of the largest output that a linear layer may have.
limits = SimpleNamespace(may_wait=True, most_values=float("inf"))
_READS_VALUES = {aten._local_scalar_dense, aten.nonzero, aten.masked_select, aten.equal, aten._unique2, aten.bincount}
_TAKES_HOST_TENSORS = {aten.copy_, aten._has_compatible_shallow_copy_type}
_IN_HALF = ("linear", "addmm", "mm", "bmm", "matmul", "scaled_dot_product_attention")
_IN_FP32 = ("layer_norm", "softmax.int", "log_softmax.int", "exp", "log", "softplus")


class Backend(backend_registration._DummyBackendModule):
    def get_amp_supported_dtype(self):
        return [torch.float16, torch.bfloat16]

    def get_rng_state(self, device):
        return torch.get_rng_state()

    def set_rng_state(self, state, device):
        torch.set_rng_state(state)


backend_registration._setup_privateuseone_for_python_backend(NAME, Backend())
DEVICE = torch.device(NAME, 0)


class Remote(torch.Tensor):
    """Says that it lies on the device, and keeps its values in a tensor of the host's."""

    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, held):
        if held.dtype == torch.float64 and held.ndim:  # GradScaler uses a lone one, and leaves it out on MPS
            raise TypeError("The device has no float64.")
        layout = {"strides": held.stride(), "storage_offset": held.storage_offset(), "dtype": held.dtype}
        with torch.inference_mode(held.is_inference()):
            remote = cls._make_wrapper_subclass(cls, held.shape, device=DEVICE, **layout)
        remote.held = held
        return remote

    # With these two, `Module.to` swaps a parameter whole. Else it would leave `held` behind.
    def __tensor_flatten__(self):
        return ["held"], None

    @staticmethod
    def __tensor_unflatten__(inner, *_):
        return Remote(inner["held"])

    def __repr__(self):
        return f"Remote({self.held})"

    def tolist(self):
        return self.cpu().tolist()

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        return compute(operation, args, kwargs or {})


def wait(what):
    if not limits.may_wait:
        raise RuntimeError(f"{what} makes the host wait for the device.")


def compute(operation, args, kwargs):
    flat, shape = pytree.tree_flatten((args, kwargs))
    remote = {id(value.held): value for value in flat if isinstance(value, Remote)}
    local = [value for value in flat if isinstance(value, torch.Tensor) and not isinstance(value, Remote)]
    kind, target = operation.overloadpacket, kwargs.get("device")
    if remote and kind not in _TAKES_HOST_TENSORS and any(value.ndim for value in local):
        raise RuntimeError(f"{operation} got tensors of both the host and the device.")
    to_host = not isinstance(args[0], Remote) if kind is aten.copy_ else target is not None and target.type == "cpu"
    from_host = kind in (aten._to_copy, aten.copy_) and local and not to_host
    by_mask = kind is aten.index and any(index is not None and index.dtype == torch.bool for index in args[1])
    if to_host or by_mask or kind in _READS_VALUES or (from_host and not kwargs.get("non_blocking", any(args[2:]))):
        wait(operation)
    if kind is aten._fused_adamw_ and not all(value.is_contiguous() for values in args[:4] for value in values):
        raise RuntimeError("The fused optimizer needs weights, gradients and moments of one layout.")

    if torch.Tag.nondeterministic_seeded in operation.tags:
        torch.rand(1)  # a device has random numbers of its own

    def on_host(value):
        return (
            value.held if isinstance(value, Remote) else torch.device("cpu") if type(value) is torch.device else value
        )

    def on_device(value):
        if not isinstance(value, torch.Tensor) or to_host:
            return value
        if operation._schema.is_mutable and id(value) in remote:
            return remote[id(value)]
        if kind is aten.addmm and value.numel() > limits.most_values:
            raise torch.OutOfMemoryError("The simulated device is out of memory.")
        return Remote(value)

    args, kwargs = pytree.tree_unflatten(list(map(on_host, flat)), shape)
    return pytree.tree_map(on_device, operation(*args, **kwargs))


class Interception(TorchDispatchMode):
    """Also catches the operations that make a tensor on the device from none."""

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        target = kwargs.get("device") or next((value for value in args if type(value) is torch.device), None)
        if Remote not in types and (target is None or target.type != NAME):
            return operation(*args, **kwargs)
        # Inference mode hands over `to` and `item` whole, where the copy inside them is what counts.
        with self:
            result = operation.decompose(*args, **kwargs) if is_composite(operation) else NotImplemented
        return compute(operation, args, kwargs) if result is NotImplemented else result


def is_composite(operation):
    return operation.namespace == "aten" and operation.has_kernel_for_dispatch_key(
        torch._C.DispatchKey.CompositeImplicitAutograd
    )


def casting(name, dtype_of):
    packet, _, overload = name.partition(".")
    operation = getattr(getattr(aten, packet), overload or "default")

    def cast(value):
        return value.to(dtype_of()) if value.is_floating_point() else value

    def kernel(*args, **kwargs):
        with torch.autocast(NAME, enabled=False, dtype=torch.get_autocast_dtype(NAME)):
            args, kwargs = pytree.tree_map_only(torch.Tensor, cast, (args, kwargs))
            return operation(*args, **kwargs)

    return kernel


def copy_in(source, target, non_blocking=False):
    """`torch.tensor(..., device=...)` comes this way, past every mode."""
    wait("A tensor made from a list")
    target.held.copy_(source)
    return target


_kernels, _others = torch.library.Library("aten", "IMPL"), torch.library.Library("_", "IMPL")
_kernels.impl("_copy_from", copy_in, "PrivateUse1")
for maker in (aten.empty.memory_format, aten.empty_strided.default):
    _kernels.impl(maker, lambda *sizes, dtype=None, maker=maker, **_: Remote(maker(*sizes, dtype=dtype)), "PrivateUse1")
_others.fallback(torch.library.fallthrough_kernel, "AutocastPrivateUse1")
for name in _IN_HALF:
    _kernels.impl(name, casting(name, lambda: torch.get_autocast_dtype(NAME)), "AutocastPrivateUse1")
for name in _IN_FP32:
    _kernels.impl(name, casting(name, lambda: torch.float32), "AutocastPrivateUse1")


@contextmanager
def switched_on():
    with Interception(), torch.autograd.set_multithreading_enabled(False):
        yield


@contextmanager
def limited(**values):
    before = dict(vars(limits))
    vars(limits).update(values)
    try:
        yield
    finally:
        vars(limits).update(before)
