"""PyTorch and CuPy arrays, and host data that is sent to a GPU in blocks.

Float32 data is multiplied in float32 first, as on the host, unless TF32 or autocast would reduce the
precision. Only statistics are copied back to the host.
"""

import sys
from dataclasses import dataclass, replace
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any

import numpy as np

from eigenlens.matrices.dense import SMALL_MATRIX_CELLS, DenseMatrix
from eigenlens.matrices.local import MAX_FLOAT32_SUM_ROWS, LocalMatrix
from eigenlens.matrices.protocol import ArrayExporter, MatrixTraits, RowFunction, is_in_float32_range
from eigenlens.matrices.threads import iter_slices
from eigenlens.matrices.types import Array, Block, DeviceLike
from eigenlens.utils.errors import InputError, import_extra
from eigenlens.utils.messages import create_message


@dataclass(frozen=True)
class DeviceSpec:
    """An array library and one of its devices, stored by name so that a fitted estimator can be pickled."""

    library: str
    device: Any
    dtype: str = "float64"

    @property
    def xp(self) -> ModuleType:
        import_extra("array_api_compat", "gpu")
        return import_module(f"array_api_compat.{self.library}")

    def __call__(self, array: np.ndarray) -> Array:
        """Copy a fitted array to the device, as `dtype` if that can represent it and as float64 otherwise."""
        return self.to_device(array, self.dtype if is_in_float32_range(array) else "float64")

    def to_device(self, array: np.ndarray, dtype: str | type | np.dtype) -> Array:
        # PyTorch accepts neither read-only arrays nor negative strides.
        is_shareable = array.flags.writeable and min(array.strides, default=0) >= 0
        array = np.array(array, dtype, copy=None if is_shareable else True)
        if self.library == "torch":
            return import_module("torch").asarray(array, device=self.device)
        return self.xp.asarray(array, device=self.xp.cuda.Device(self.device))

    def has_full_float32_precision(self) -> bool:
        """Return whether matmul keeps all float32 digits. Many settings affect that, so test a product."""
        probe, identity = (
            self.to_device(array, np.float32) for array in (np.full((128, 128), 1 + 2**-22), np.eye(128))
        )
        product = identity @ probe
        return product.dtype == probe.dtype and bool((product == probe).all())


def get_device_spec(array: Any) -> DeviceSpec:
    if type(array).__module__.startswith("cupy"):
        return DeviceSpec("cupy", array.device.id)
    return DeviceSpec("torch", str(array.device))


def resolve_device(device: DeviceLike) -> DeviceSpec:
    """Return the first installed library that provides `device`: "cuda", "cuda:1" or a `torch.device`."""
    device_type, _, device_index = str(device).partition(":")
    if device_type == "mps":
        raise create_mps_error()
    if type(device).__module__ == "torch" and device_type != "cuda":
        return DeviceSpec("torch", str(device))
    if device_type != "cuda" or not (device_index or "0").isdigit():
        raise InputError(
            create_message('Unknown device \'{device}\'. Use "cpu", "cuda" or "cuda:N".', device=device)
        )
    libraries = [name for name in ("torch", "cupy") if find_spec(name)]
    if not libraries:
        raise InputError(
            create_message("A GPU needs PyTorch or CuPy, and neither is installed. Install one with CUDA.")
        )
    for name in libraries:
        cuda = import_module(name).cuda
        if not cuda.is_available():
            continue
        if int(device_index or 0) < (
            cuda.device_count() if name == "torch" else cuda.runtime.getDeviceCount()
        ):
            return DeviceSpec(name, str(device) if name == "torch" else int(device_index or 0))
    raise InputError(
        create_message(
            "No GPU '{device}' was found by {libraries}. Check the NVIDIA driver and that the library"
            " is a CUDA build, or omit device to use the CPU.",
            device=device,
            libraries=libraries,
        )
    )


def create_mps_error() -> InputError:
    return InputError(
        create_message(
            "Apple's GPU (mps) has no float64, which an exact result requires. Use the CPU: omit "
            "device, and pass X.cpu()."
        )
    )


def to_host(array: Any) -> np.ndarray:
    if type(array).__module__.startswith("cupy"):
        return array.get()
    is_tensor = isinstance(array, getattr(sys.modules.get("torch"), "Tensor", ()))
    return array.numpy(force=True) if is_tensor else np.asarray(array)


class CpuTensorMatrix(DenseMatrix):
    """A CPU tensor, processed as a NumPy array, whose results are converted back to tensors."""

    def apply_affine(
        self, mean: np.ndarray | None, weights: np.ndarray, bias: np.ndarray | None = None
    ) -> Array:
        return import_module("torch").asarray(super().apply_affine(mean, weights, bias))

    def map_rows(self, function: RowFunction) -> Array:
        return import_module("torch").asarray(super().map_rows(function))

    def get_array_exporter(self) -> ArrayExporter:
        return DeviceSpec("torch", "cpu", "float32" if self.traits.is_float32 else "float64")


class DeviceMatrix(LocalMatrix):
    """An array that already resides on a device."""

    is_threaded = False

    def __init__(self, values: Block, device_spec: DeviceSpec, is_float32: bool) -> None:
        (n, p), self.device_spec, self.xp = values.shape, device_spec, device_spec.xp
        if device_spec.library == "cupy" and device_spec.device != self.xp.cuda.runtime.getDevice():
            raise InputError(
                create_message(
                    "CuPy computes on its current GPU. Call this inside `with "
                    "cupy.cuda.Device({device_index}):`.",
                    device_index=device_spec.device,
                )
            )
        uses_float32 = (
            is_float32 and n * p > 8 * SMALL_MATRIX_CELLS and device_spec.has_full_float32_precision()
        )
        super().__init__(values, MatrixTraits(n, p, is_float32, uses_float32))
        self.block_cells = 1 << (18 if device_spec.device == "cpu" else 24)
        self._device = device_spec(np.zeros(1)).device

    @staticmethod
    def from_array(values: Any) -> LocalMatrix:
        """Wrap a PyTorch tensor or a CuPy array in the matrix class for its device."""
        device_spec = get_device_spec(values)
        if device_spec.library == "torch":
            if values.is_mps:
                raise create_mps_error()
            if values.is_meta or str(values.layout) != "torch.strided":
                raise InputError(
                    create_message(
                        "Tensors must be dense, and on the CPU or CUDA. Pass X.cpu() or a SciPy matrix."
                    )
                )
            # A tensor subclass would propagate to every result.
            values = values.detach().as_subclass(import_module("torch").Tensor)
            if values.is_cpu:
                # NumPy has no bfloat16.
                is_half_precision = values.is_floating_point() and values.itemsize < 4
                return CpuTensorMatrix(to_host(values.float() if is_half_precision else values))
        is_float32 = device_spec.xp.isdtype(values.dtype, "real floating") and values.itemsize <= 4
        return DeviceMatrix(values, device_spec, is_float32)

    def read_block(self, rows: slice, columns: slice, shift: Array | None = None) -> Array:
        return self._cast_and_shift(self.values[rows, columns], shift)

    def _cast_and_shift(self, block: Array, shift: Array | None) -> Array:
        block = self.xp.astype(
            block, self.xp.float32 if self.traits.uses_float32_products else self.xp.float64, copy=False
        )
        return block if shift is None else block - shift

    def multiply_blocks(self, left: Array, right: Array) -> Array:
        """Multiply in short chunks, because a device may accumulate a whole block in one float32 sum."""
        xp, length, chunk_length = self.xp, len(right), MAX_FLOAT32_SUM_ROWS
        if not self.traits.uses_float32_products or length <= chunk_length:
            return left @ right
        # Batch the chunks so that their products use no more memory than one block.
        step = chunk_length * max(self.block_cells // (len(left) * right.shape[1]), 1)
        n_aligned = length - length % chunk_length
        total = xp.astype(left[:, n_aligned:] @ right[n_aligned:], xp.float64)
        for rows in iter_slices(range(0, n_aligned, step)):
            left_chunks, right_chunks = (
                operand[rows].reshape(-1, chunk_length, operand.shape[1]) for operand in (left.T, right)
            )
            total += xp.sum(xp.matrix_transpose(left_chunks) @ right_chunks, axis=0, dtype=xp.float64)
        return total

    def estimate_duplicate_rate(self, squares: np.ndarray) -> np.ndarray:
        """Add a margin: the chunks are several times as long as BLAS's, which doubles the rounding error."""
        return super().estimate_duplicate_rate(squares) + 0.01

    def to_backend(self, array: np.ndarray) -> Array:
        return self.device_spec.to_device(array, self.dtype)

    def to_numpy(self, array: Array) -> np.ndarray:
        return to_host(array).astype(np.float64, copy=False)

    def create_zeros(self, *shape: int) -> Array:
        return self.xp.zeros(shape, dtype=self.xp.float64, device=self._device)

    def allocate_output(self, n_outputs: int) -> Array:
        dtype = self.xp.float32 if self.traits.is_float32 else self.xp.float64
        return self.xp.empty((self.n_rows, n_outputs), dtype=dtype, device=self._device)

    def has_finite_sum(self, block: Array) -> bool:
        return bool(self.xp.isfinite(self.xp.sum(block)))

    def compute_qr_factor(self, block: Array) -> np.ndarray:
        return self.to_numpy(self.xp.linalg.qr(block)[1])

    def eigh(self, symmetric: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values, vectors = self.xp.linalg.eigh(self.device_spec.to_device(symmetric, np.float64))
        return self.to_numpy(values), self.to_numpy(vectors)

    def get_array_exporter(self) -> ArrayExporter:
        return replace(self.device_spec, dtype="float32" if self.traits.is_float32 else "float64")


class HostToDeviceMatrix(DeviceMatrix):
    """Host data that is sent to a device in blocks, so it need not fit there. Results are on the host."""

    def __init__(self, host_matrix: LocalMatrix, device_spec: DeviceSpec) -> None:
        super().__init__(host_matrix.values, device_spec, host_matrix.traits.is_float32)
        self.host_matrix = host_matrix

    def read_block(self, rows: slice, columns: slice, shift: Array | None = None) -> Array:
        block = self.host_matrix.read_block(rows, columns)
        return self._cast_and_shift(self.device_spec.to_device(block, block.dtype), shift)

    def allocate_output(self, n_outputs: int) -> Array:
        return self.host_matrix.allocate_output(n_outputs)

    def store_rows(self, out: Array, rows: slice, block: Array) -> None:
        out[rows] = to_host(block)

    def get_array_exporter(self) -> ArrayExporter:
        return self.host_matrix.get_array_exporter()
