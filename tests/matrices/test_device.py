import sys

import numpy as np
import pytest
import scipy.sparse

from eigenlens import PCA, InputError
from eigenlens.matrices import device
from eigenlens.matrices.convert import as_matrix
from eigenlens.matrices.stream import RowBlocks
from tests.exact import assert_within_tolerance, make_gaussian_data

torch = pytest.importorskip("torch")

X = make_gaussian_data(40_000, np.geomspace(3, 0.5, 10)) + 20


@pytest.fixture(params=["cpu", "cuda"])
def torch_device(request):
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    return torch.device(request.param)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64, torch.int32])
def test_results_match_input_device_and_dtype(torch_device, dtype):
    tensor = torch.tensor(X, device=torch_device).to(dtype)
    pca = PCA(3, scale=True)
    scores = pca.fit_transform(tensor)
    expected = torch.float64 if dtype in (torch.float64, torch.int32) else torch.float32
    for result in (
        scores,
        pca.components_,
        pca.mean_,
        pca.explained_variance_,
        pca.inverse_transform(scores),
    ):
        assert (result.device, result.dtype) == (tensor.device, expected)
    assert_within_tolerance(pca.model_, tensor.to(expected).cpu().numpy(), scale=True)


def test_accuracy_with_gradients_autocast_and_tf32(torch_device):
    tensor = torch.tensor(X, dtype=torch.float32, device=torch_device, requires_grad=True)
    # CPU tensors are processed by NumPy
    data = tensor if torch_device.type == "cuda" else X.astype(np.float32)
    assert as_matrix(data, torch_device).traits.uses_float32_products
    original_precision = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("medium")
    try:
        with torch.autocast(torch_device.type):
            assert not as_matrix(data, torch_device).traits.uses_float32_products
            assert_within_tolerance(PCA(3, device=torch_device).fit(data).model_, X.astype(np.float32))
        assert torch.get_float32_matmul_precision() == "medium"
    finally:
        torch.set_float32_matmul_precision(original_precision)


@pytest.mark.parametrize("to_container", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("solver", ["auto", "krylov", "svd"])
@pytest.mark.parametrize("data", [X, X.reshape(20, -1)], ids=["tall", "wide"])
def test_host_data_on_device_returns_host_results(torch_device, to_container, solver, data):
    pca = PCA(3, device=torch_device, svd_solver=solver)
    scores = pca.fit_transform(to_container(data))
    assert_within_tolerance(pca.model_, data)
    np.testing.assert_allclose(scores, (data - data.mean(0)) @ pca.components_.T, atol=1e-8)


def test_wide_stream_on_device(torch_device, monkeypatch):
    wide = X.reshape(20, -1)
    monkeypatch.setattr(torch.Tensor, "__array__", None)  # NumPy cannot read a GPU's tensors by itself
    pca = PCA(3, device=torch_device).fit(RowBlocks(lambda: iter(np.split(wide, 4)), wide.shape[1]))
    assert_within_tolerance(pca.model_, wide)


def test_unavailable_device_errors_name_the_cause(monkeypatch):
    with pytest.raises(InputError, match="'cuda:99'"):
        PCA(device="cuda:99").fit(X)
    with pytest.raises(InputError, match="device 'gpu'"):
        PCA(device="gpu").fit(X)
    monkeypatch.setattr(device, "find_spec", lambda name: None)
    with pytest.raises(InputError, match="PyTorch or CuPy"):
        PCA(device="cuda").fit(X)


@pytest.mark.parametrize("solver", ["covariance", "gram", "krylov", "svd"])
@pytest.mark.parametrize("kind", ["measured", "repeated", "steep"])
def test_float32_on_device_is_within_tolerance(torch_device, solver, kind):
    data = {
        "measured": X,
        "repeated": 0.1 * (X > 20),
        "steep": make_gaussian_data(40_000, np.geomspace(1, 1e-3, 10)),
    }[kind]
    data = (data.reshape(-1, 40)[:, :20].reshape(40, -1) if solver == "gram" else data).astype(np.float32)
    pca = PCA(8, device=torch_device, svd_solver=solver, scale=kind == "repeated")
    scores = pca.fit_transform(data)
    assert_within_tolerance(pca.model_, data, pca.scale)
    np.testing.assert_allclose(scores, pca.transform(data), atol=1e-4 * np.abs(scores).max())


def test_cpu_tensor_subclasses_need_no_array_api_compat(monkeypatch):
    class Tagged(torch.Tensor):
        pass

    monkeypatch.setitem(sys.modules, "array_api_compat", None)
    for tensor in (torch.nn.Parameter(torch.tensor(X)), torch.tensor(X).as_subclass(Tagged)):
        pca = PCA(2).fit(tensor)
        pca.components_ = pca.components_.as_subclass(Tagged) * -1
        assert torch.allclose(pca.transform(tensor), -torch.tensor(PCA(2).fit_transform(X)))


def test_sparse_tensor_raises_input_error():
    with pytest.raises(InputError, match="must be dense"):
        PCA(2).fit(torch.eye(4).to_sparse())


@pytest.mark.parametrize("device", ["mps", torch.device("mps")])
def test_mps_device_raises_input_error(device):
    with pytest.raises(InputError, match="no float64"):
        PCA(device=device).fit(X)
