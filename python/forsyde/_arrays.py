"""The arrays of NumPy, PyTorch, CuPy and JAX, behind one interface.

None of the last three is imported here: whoever has such an array has done so.
"""

import math
import sys
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

DType: TypeAlias = np.dtype[Any]

# CUDA's handles of the legacy and the per-thread default stream.
LEGACY_STREAM, PER_THREAD_STREAM = 1, 2


@dataclass(frozen=True)
class Stream:
    handle: int
    # The stream lives as long as this does.
    owner: object


class Array:
    """An array of NumPy's, or through a subclass one of another library's."""

    has_structs = True
    # The ordinal of the CUDA device, or None in host memory.
    device: int | None = None

    def __init__(self, value: Any, dtype: DType | None = None) -> None:
        self.value = value
        self.dtype: DType = value.dtype if dtype is None else dtype
        self.shape: tuple[int, ...] = tuple(value.shape)

    @staticmethod
    def wrap(value: Any) -> "Array":
        if type(value) is np.ndarray:
            return Array(value)
        for module, name, kind in _KINDS:
            if isinstance(value, getattr(sys.modules.get(module), name, ())):
                return kind(value)
        if (masks := sys.modules.get("numpy.ma")) and masks.is_masked(value):
            raise TypeError("a signal has no masked elements; fill them first")
        return Array(np.asarray(value))

    def get_address(self) -> int:
        return int(self.value.ctypes.data)

    def is_contiguous(self) -> bool:
        return bool(self.value.flags.c_contiguous)

    def is_writable(self) -> bool:
        return bool(self.value.flags.writeable)

    def get_stream(self) -> Stream | None:
        """The stream on which the library now works on this array's device."""
        return None

    def copy(self) -> "Array":
        """A contiguous copy, made in the order of that stream."""
        return type(self)(self.value.copy(order="C"))

    def create(self, shape: tuple[int, ...], dtype: DType, alignment: int) -> "Array":
        """An array of the same kind, on the same device."""
        array = Array(np.empty(shape, dtype))
        if array.get_address() % alignment != 0:
            room = Array(np.empty(math.prod(shape) * dtype.itemsize + alignment, "u1"))
            offset = -room.get_address() % alignment
            array = Array(np.ndarray(shape, dtype, room.value, offset))
        return array

    def finish(self) -> Any:
        """What the caller gets, once a model has written the array."""
        return self.value

    def mark_overwritten(self) -> None:
        """Tells the library that a model writes an array of the caller's."""

    def to_numpy(self) -> npt.NDArray[Any]:
        return np.array(self.value)


class _TorchArray(Array):
    has_structs = False

    def __init__(self, value: Any) -> None:
        self._torch = sys.modules["torch"]
        place = value.device
        if place.type not in ("cpu", "cuda") or value.layout != self._torch.strided:
            raise TypeError("a tensor must be dense, and on the CPU or a CUDA device")
        name = str(value.dtype).removeprefix("torch.")
        if name not in np.sctypeDict:
            raise TypeError(f"a signal cannot carry {value.dtype}")
        super().__init__(value, np.dtype(name))
        self.device = place.index if place.type == "cuda" else None

    def get_address(self) -> int:
        return int(self.value.data_ptr())

    def is_contiguous(self) -> bool:
        # These two say that the memory has yet to be conjugated or negated.
        tensor = self.value
        return tensor.is_contiguous() and not (tensor.is_conj() or tensor.is_neg())

    def is_writable(self) -> bool:
        return not self.value.requires_grad

    def get_stream(self) -> Stream | None:
        if self.device is None:
            return None
        stream = self._torch.cuda.current_stream(self.device)
        return Stream(stream.cuda_stream or LEGACY_STREAM, stream)

    def copy(self) -> Array:
        result = self.create(self.shape, self.dtype, 1)
        result.value.copy_(self.value.detach())
        return result

    def create(self, shape: tuple[int, ...], dtype: DType, alignment: int) -> Array:
        # The allocator reuses a block only on the stream that it was made for, so
        # a tensor may be dropped while the model's work on that stream is pending.
        element = getattr(self._torch, dtype.name, None)
        if element is None:
            raise TypeError(f"a result is {dtype}, which PyTorch lacks")
        return _TorchArray(
            self._torch.empty(shape, dtype=element, device=self.value.device)
        )

    def mark_overwritten(self) -> None:
        # Autograd must refuse to use what it saved of the old contents.
        self._torch.autograd.graph.increment_version(self.value)

    def to_numpy(self) -> npt.NDArray[Any]:
        return np.array(self.value.numpy(force=True))


class _CupyArray(Array):
    def __init__(self, value: Any) -> None:
        self._cupy = sys.modules["cupy"]
        super().__init__(value)
        self.device = value.device.id

    def get_address(self) -> int:
        return int(self.value.data.ptr)

    def is_writable(self) -> bool:
        return True

    def get_stream(self) -> Stream | None:
        stream = self._cupy.cuda.get_current_stream(self.device)
        return Stream(stream.ptr or LEGACY_STREAM, stream)

    def copy(self) -> Array:
        with self._cupy.cuda.Device(self.device):
            return super().copy()

    def create(self, shape: tuple[int, ...], dtype: DType, alignment: int) -> Array:
        # Like PyTorch's allocator, the pool has blocks for each stream.
        with self._cupy.cuda.Device(self.device):
            return _CupyArray(self._cupy.empty(shape, dtype))

    def to_numpy(self) -> npt.NDArray[Any]:
        return np.asarray(self.value.get())


class _JaxArray(Array):
    """JAX shows no stream, so a call waits for its arguments and then for itself."""

    has_structs = False

    def __init__(self, value: Any) -> None:
        self._jax = sys.modules["jax"]
        if isinstance(value, self._jax.core.Tracer):
            raise TypeError("JAX cannot trace a model; call it through io_callback")
        if not isinstance(value.dtype, np.dtype):
            raise TypeError(f"a signal cannot carry {value.dtype}")
        if len(value.devices()) != 1:
            raise TypeError("a JAX array must lie on one device")
        super().__init__(value.block_until_ready())
        (self._place,) = value.devices()
        if self._place.platform != "cpu":
            self.device = self._place.local_hardware_id
        self._final_shape = self.shape

    def get_address(self) -> int:
        return int(self.value.unsafe_buffer_pointer())

    def is_contiguous(self) -> bool:
        try:
            layout = self.value.format.layout
        except AttributeError:
            # JAX before 0.7 does not show it so, and a copy is right for any layout.
            return len(self.shape) <= 1
        return not layout or list(layout.major_to_minor) == [*range(len(self.shape))]

    def is_writable(self) -> bool:
        return False

    def copy(self) -> Array:
        # With one axis, there is only one layout.
        return _JaxArray(self._jax.numpy.array(self.value.ravel(), copy=True))

    def create(self, shape: tuple[int, ...], dtype: DType, alignment: int) -> Array:
        if self._jax.dtypes.canonicalize_dtype(dtype) != dtype:
            raise TypeError(f"a result is {dtype}, for which JAX needs jax_enable_x64")
        # It is written before anyone else sees it, and so stays immutable. A scalar
        # would not be the result of a computation, and might be shared.
        zeros = self._jax.numpy.zeros(shape or (1,), dtype, device=self._place)
        result = _JaxArray(zeros)
        result._final_shape = shape
        return result

    def finish(self) -> Any:
        return self.value if self._final_shape else self.value.reshape(())


_KINDS: list[tuple[str, str, type[Array]]] = [
    ("torch", "Tensor", _TorchArray),
    ("cupy", "ndarray", _CupyArray),
    ("jax", "Array", _JaxArray),
]


def choose_leader(arrays: list[Array]) -> Array:
    """The array whose kind, device and stream a call takes on."""
    on_device = [array for array in arrays if array.device is not None]
    if len({type(array) for array in on_device}) > 1:
        raise TypeError("the device arrays of one call must come from one library")
    if len({array.device for array in on_device}) > 1:
        raise ValueError("the arrays of one call must lie on one CUDA device")
    foreign = (array for array in on_device or arrays if type(array) is not Array)
    return next(foreign, _NUMPY)


_NUMPY = Array(np.empty(0))


def to_host(value: Any) -> Any:
    """A copy to keep: Python's own numbers, or else an array of NumPy's."""
    if isinstance(value, np.integer | np.floating | np.complexfloating | np.bool_):
        return value.item()
    if isinstance(value, list | tuple | range):
        items = map(to_host, value)
        return tuple(items) if isinstance(value, tuple) else list(items)
    if isinstance(value, int | float | complex | str):
        return value
    array = Array.wrap(value).to_numpy()
    if array.dtype.hasobject:
        raise TypeError(f"expected numbers or an array, not {type(value).__name__}")
    return array
