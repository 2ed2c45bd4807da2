"""Which modules of this package provide each module of `torch`.

A provider is `"module"`, or `"module:name other=source"` for some of its names. A whole module gives
`members(torch_module)` if it has that function, and otherwise its `__all__`. It is imported when the torch module is,
so it must not import torch itself at the top. A later provider wins.
"""

from . import distributions, tensors

_GRAD_MODES = "autograd:no_grad enable_grad set_grad_enabled inference_mode"
_AMP = "amp:custom_bwd custom_fwd"
_CARD_AMP = (_AMP, "amp:autocast=card_autocast GradScaler=CardGradScaler")
_FUNCTIONAL = tuple(
    f"functional.{name}"
    for name in """
        activations attention classification dropout embedding linear losses normalization pooling spatial
    """.split()
)
_LAYERS = tuple(
    f"nn.{name}" for name in "module containers conv lazy linear normalization rnn stateless transformer".split()
)
_DATA = ("data.collate", "data.datasets", "data.loader", "data.samplers")
_PARALLEL = ("nn.parallel",)

_PROVIDERS: dict[str, tuple[str, ...]] = {
    "torch": (
        "library:ops",
        "places",
        "rng",
        "settings",
        "compiler",
        "serialization",
        f"{_GRAD_MODES} is_inference_mode_enabled",
        "amp:GradScaler autocast get_autocast_dtype get_autocast_gpu_dtype is_autocast_cpu_enabled is_autocast_enabled",
        "functional.activations:celu celu_ hardshrink prelu relu relu_ selu selu_ threshold_",
        "functional.linear:bilinear conv1d conv2d conv3d conv_transpose1d conv_transpose2d conv_transpose3d",
        "functional.normalization:cosine_similarity pairwise_distance pdist rms_norm",
        "functional.pooling:adaptive_avg_pool1d avg_pool1d max_pool1d max_pool2d max_pool3d",
        "functional.spatial:channel_shuffle pixel_shuffle pixel_unshuffle",
        "functional.aten",
        "transforms:vmap",
    ),
    "torch._C": ("compiler", "descriptions:DispatchKeySet"),
    **{
        f"torch.distributed.{name}": ("descriptions:Partial Placement Replicate Shard",)
        for name in ("tensor", "tensor.placement_types")
    },
    "torch.library": ("library",),
    "torch.storage": ("tensors.storage:TypedStorage UntypedStorage",),
    "torch.utils._pytree": ("pytree",),
    "torch._utils": (
        "serialization:_rebuild_parameter _rebuild_parameter_with_state _rebuild_tensor _rebuild_tensor_v2",
    ),
    "torch.accelerator": (
        "settings",
        "cuda:device_count is_available synchronize",
        "cuda:current_device_index=current_device device_index=device set_device_index=set_device",
    ),
    "torch.amp": (_AMP, "amp:GradScaler autocast is_autocast_available"),
    "torch.amp.autocast_mode": (_AMP, "amp:autocast is_autocast_available"),
    "torch.amp.grad_scaler": ("amp:GradScaler",),
    "torch.autograd": (
        f"{_GRAD_MODES} Function Variable backward detect_anomaly grad set_detect_anomaly",
        "derivatives:gradcheck",
    ),
    "torch.autograd.forward_ad": ("derivatives:UnpackedDualTensor unpack_dual",),
    "torch.autograd.function": ("autograd:Function FunctionCtx once_differentiable",),
    "torch.autograd.functional": ("derivatives",),
    "torch.autograd.grad_mode": (_GRAD_MODES,),
    "torch.autograd.profiler": ("profiler",),
    "torch.cuda": ("cuda",),
    "torch.cuda.amp": _CARD_AMP,
    "torch.distributed": ("distributed", "transfers"),
    "torch.distributed.distributed_c10d": ("distributed", "transfers"),
    **distributions.PROVIDERS,
    "torch.func": ("func", "transforms"),
    "torch.hub": ("hub",),
    "torch.multiprocessing": ("processes",),
    "torch.nn": (*_LAYERS, "nn.parallel:DataParallel", "nn.parameter"),
    "torch.nn.common_types": ("nn.common_types",),
    "torch.nn.functional": _FUNCTIONAL,
    "torch.nn.init": ("nn.init",),
    "torch.nn.modules": _LAYERS,
    **{
        f"torch.nn.modules.{name}": _LAYERS
        for name in """
            activation container distance dropout flatten fold module normalization padding pixelshuffle pooling rnn
            sparse upsampling
        """.split()
    },
    "torch.nn.modules.batchnorm": (*_LAYERS, "nn.normalization:_BatchNorm _NormBase"),
    "torch.nn.modules.conv": (*_LAYERS, "nn.conv:_ConvNd _ConvTransposeNd _pair"),
    "torch.nn.modules.instancenorm": (*_LAYERS, "nn.normalization:_InstanceNorm"),
    "torch.nn.modules.linear": (*_LAYERS, "nn.linear:NonDynamicallyQuantizableLinear"),
    "torch.nn.modules.loss": (*_LAYERS, "nn.stateless:_Loss _WeightedLoss"),
    "torch.nn.modules.transformer": (*_LAYERS, "nn.transformer:_get_activation_fn _get_clones"),
    "torch.nn.modules.utils": ("nn.conv:_ntuple _pair _quadruple _single _triple",),
    "torch.nn.parallel": _PARALLEL,
    "torch.nn.parallel.distributed": _PARALLEL,
    "torch.nn.parameter": ("nn.parameter",),
    "torch.nn.utils": ("nn.fusion", "nn.gradients", "nn.reparametrize"),
    "torch.nn.utils.clip_grad": ("nn.gradients",),
    "torch.nn.utils.parametrizations": ("nn.parametrize:spectral_norm weight_norm",),
    "torch.nn.utils.parametrize": ("nn.parametrize:is_parametrized register_parametrization remove_parametrizations",),
    "torch.nn.utils.fusion": ("nn.fusion",),
    "torch.nn.utils.rnn": ("nn.packing",),
    "torch.optim": ("optim.algorithms", "optim.lbfgs", "optim.optimizer:Optimizer"),
    **{f"torch.optim.{name}": ("optim.algorithms",) for name in ("adagrad", "adam", "adamw", "rmsprop", "sgd")},
    "torch.optim.lr_scheduler": ("optim.schedulers", "optim.cycles"),
    "torch.optim.optimizer": ("optim.optimizer",),
    "torch.optim.swa_utils": ("optim.averaging",),
    "torch.profiler": ("profiler",),
    "torch.random": ("rng", "autograd:fork_rng"),
    "torch.serialization": (
        "serialization:add_safe_globals clear_safe_globals get_safe_globals load safe_globals save",
    ),
    "torch.utils._foreach_utils": ("nn.gradients:_group_tensors_by_device_and_dtype=grouped",),
    "torch.utils.checkpoint": ("checkpoint",),
    "torch.utils.cpp_extension": ("build",),
    "torch.utils.data": _DATA,
    **{f"torch.utils.data.{name}": _DATA for name in ("dataloader", "dataset", "distributed", "sampler")},
    "torch.utils.dlpack": ("settings",),
    "torch.utils.hooks": ("nn.hooks",),
    "torch.utils.model_zoo": ("hub:load_url=load_state_dict_from_url",),
    **{
        f"torch.{name}": ("compiler",)
        for name in """
            _C._functorch _dynamo _dynamo._trace_wrapped_higher_order_op _inductor.config compiler fx jit
            jit.annotations onnx onnx.symbolic_helper overrides types
        """.split()
    },
    **{
        f"torch.{name}": ("settings",)
        for name in """
            __config__ backends.cpu backends.cuda backends.cudnn backends.mkldnn backends.mps cpu mps nn.attention
            torch_version version xpu
        """.split()
    },
    **dict.fromkeys(("torch._inductor", "torch.backends", "torch.utils"), ()),
}

MODULES = {
    name: tensors.PROVIDERS.get(name, ()) + _PROVIDERS.get(name, ()) for name in (*_PROVIDERS, *tensors.PROVIDERS)
}

OPEN = ("torch", "torch._C", "torch.classes", "torch.cuda")
"""Modules whose other names come from the Paddle module of the same path, where Paddle means them as torch's."""
