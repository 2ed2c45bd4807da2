"""torch's tensor methods and attributes, by how they stand on Paddle 3.3. The tests check them against both."""

# ruff: noqa: SIM905

_WITH_IN_PLACE_FORM = """
abs absolute acos acosh add addbmm addcdiv addcmul addmm addmv addr arccos arccosh arcsin arcsinh arctan arctan2 arctanh
as_strided asin asinh atan atan2 atanh baddbmm bernoulli bitwise_and bitwise_left_shift bitwise_not bitwise_or
bitwise_right_shift bitwise_xor ceil clamp clamp_max clamp_min clip conj_physical copysign cos cosh cumprod cumsum
deg2rad digamma div divide eq erf erfc erfinv exp exp2 expm1 fix float_power floor floor_divide fmod frac gcd ge greater
greater_equal gt heaviside hypot i0 igamma igammac index_add index_copy index_fill index_put index_reduce lcm ldexp le
lerp less less_equal lgamma log log10 log1p log2 logical_and logical_not logical_or logical_xor logit lt masked_fill
masked_scatter mul multiply mvlgamma nan_to_num ne neg negative nextafter not_equal polygamma pow put rad2deg reciprocal
relu remainder renorm round rsqrt scatter scatter_add scatter_reduce sgn sigmoid sign sin sinc sinh sqrt square squeeze
sub subtract swapaxes swapdims t tan tanh transpose tril triu true_divide trunc unsqueeze xlogy
""".split()
_OTHERS = """
_nnz adjoint all allclose amax amin aminmax angle any apply_ argmax argmin argsort argwhere as_strided_scatter backward
bfloat16 bincount bmm bool broadcast_to byte cauchy_ cdouble cfloat char cholesky cholesky_inverse cholesky_solve chunk
clone col_indices conj const_data_ptr contiguous copy_ corrcoef count_nonzero cov cpu cross crow_indices cummax cummin
dequantize det diag diag_embed diagflat diagonal diagonal_scatter diff dim_order dist dot double dsplit equal expand
expand_as exponential_ fill_ fill_diagonal_ flatten flip fliplr flipud float fmax fmin frexp gather geometric_ geqrf ger
half hardshrink histc histogram hsplit index_select inner int inverse is_complex is_conj is_contiguous is_floating_point
is_inference is_neg is_nonzero is_pinned is_same_size is_set_to is_signed isclose isfinite isinf isnan isneginf isposinf
isreal istft kron kthvalue log_normal_ log_softmax logaddexp logaddexp2 logcumsumexp logdet logsumexp long lu lu_solve
map2_ map_ masked_select matmul matrix_exp matrix_power max maximum mean median min minimum mm mode moveaxis movedim
msort multinomial mv nanmean nanmedian nanquantile nansum narrow narrow_copy nelement new new_empty new_empty_strided
new_full new_ones new_tensor new_zeros nonzero nonzero_static norm normal_ numel numpy orgqr ormqr outer permute
pin_memory pinverse positive prelu prod qr quantile random_ ravel record_stream register_hook
register_post_accumulate_grad_hook repeat repeat_interleave reshape reshape_as resize_ resize_as_ resolve_conj
resolve_neg retain_grad roll rot90 select select_scatter set_ share_memory_ short signbit slice_scatter slogdet softmax
sort sparse_mask split split_with_sizes std stft storage storage_offset stride sum sum_to_size svd take take_along_dim
tensor_split tile to to_dense to_sparse to_sparse_coo to_sparse_csr tolist topk trace triangular_solve type type_as
unbind unflatten unfold uniform_ unique unique_consecutive unsafe_chunk unsafe_split untyped_storage var vdot view
view_as vsplit where zero_
""".split()

_OPERATORS = "add sub mul truediv floordiv mod pow and or xor lshift rshift".split()
_SPECIAL = [
    *(side + name for side in ("", "r", "i") for name in _OPERATORS),
    *"div rdiv matmul rmatmul eq ne lt le gt ge".split(),
]

METHODS = frozenset(
    [
        *_WITH_IN_PLACE_FORM,
        *(f"{name}_" for name in _WITH_IN_PLACE_FORM),
        *_OTHERS,
        *(f"__{name}__" for name in _SPECIAL),
    ]
)
"""What the runtime implements."""

NATIVE = {
    **dict.fromkeys("backward clone cpu t abs all any max min".split(), ""),
    **dict.fromkeys("half bfloat16 float double".split(), ""),
    **dict.fromkeys("view reshape permute expand repeat".split(), "..."),
    **dict.fromkeys("expand_as type_as".split(), "other"),
    **dict.fromkeys("squeeze unsqueeze".split(), "dim"),
    **dict.fromkeys("sum mean".split(), "dim keepdim"),
    "stride": "dim",
    "transpose": "dim0 dim1",
    "flatten": "start_dim end_dim",
}
"""The parameters with which Paddle's own method does what torch's does. Such a call is left alone."""

ATTRIBUTES = frozenset(
    """H mH real imag nbytes grad grad_fn layout is_sparse is_sparse_csr is_cpu is_meta is_mps is_xpu is_mkldnn
    is_nested is_quantized""".split()
)
DTYPE_ATTRIBUTES = frozenset("itemsize is_signed is_floating_point is_complex to_real to_complex".split())

VIEWS = frozenset(
    """T chunk diagonal flatten mT moveaxis movedim narrow permute ravel reshape select split squeeze swapaxes
    swapdims t transpose unbind unflatten unfold unsqueeze view view_as""".split()
)
TAKE_STRINGS = frozenset("to type norm scatter_reduce scatter_reduce_ index_reduce index_reduce_ stft".split())
"""The only methods with a string among their positional arguments."""

ON_OTHER_TYPES = frozenset(
    """add bfloat16 cpu cuda diff double float gather half inverse log mode new norm put round select set_ sign storage
    sub take to trace type where""".split()
)
"""Names too common to show that their receiver is a tensor."""

_QUANTIZED = "Paddle has no quantized tensors; keep the integers and the scale apart, or use `fake_quantize_*`"
_SPARSE = "Paddle has only the COO and CSR layouts, and few kernels for them; use `to_dense()`"
UNSUPPORTED_METHODS = {
    **dict.fromkeys("int_repr q_scale q_zero_point qscheme q_per_channel_axis".split(), _QUANTIZED),
    **dict.fromkeys("q_per_channel_scales q_per_channel_zero_points".split(), _QUANTIZED),
    **dict.fromkeys("to_sparse_bsc to_sparse_bsr to_sparse_csc ccol_indices row_indices smm sspaddmm".split(), _SPARSE),
    **dict.fromkeys("sparse_resize_ sparse_resize_and_clear_ resize_as_sparse_".split(), _SPARSE),
    "chalf": "Paddle has no complex32; use `cfloat()`",
    "as_subclass": "Paddle's operators return plain tensors; keep the tensor in an attribute",
    "hash_tensor": "hash the bytes of `numpy()`",
    "is_shared": "keep track of `share_memory_()` yourself",
    "storage_type": "use `dtype`",
    "to_mkldnn": "drop the call; Paddle picks its own CPU layouts",
    "to_padded_tensor": "Paddle has no nested tensors; use `torch.nn.utils.rnn.pad_sequence`",
}
