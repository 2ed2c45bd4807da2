// PyTorch's PrivateUse1 device, backed by host memory. Arithmetic runs on the CPU's kernels.
#include <ATen/ATen.h>
#include <ATen/CPUGeneratorImpl.h>
#include <ATen/EmptyTensor.h>
#include <ATen/NativeFunctions.h>
#include <ATen/autocast_mode.h>
#include <ATen/core/GeneratorForPrivateuseone.h>
#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <ATen/native/CPUFallback.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <c10/core/impl/alloc_cpu.h>
#include <torch/csrc/api/include/torch/version.h>
#include <torch/library.h>

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <exception>
#include <fstream>
#include <map>
#include <mutex>

// torch 2.5 lacks the methods that have no `override` here.
#define OLDEST_TORCH (TORCH_VERSION_MAJOR == 2 && TORCH_VERSION_MINOR == 5)

extern "C" int Py_IsInitialized();

namespace {

using at::Tensor;
using c10::Device;
using c10::DeviceIndex;
using c10::Stream;

constexpr auto kMusa = c10::DeviceType::PrivateUse1;
constexpr int kMaxCards = 2;

int cards = kMaxCards;
thread_local DeviceIndex current_card = 0;
thread_local c10::StreamId current_stream[kMaxCards] = {};
std::atomic<c10::StreamId> streams_made{0};

Device card(DeviceIndex index) {
  return Device(kMusa, index < 0 ? current_card : index);
}

// Memory

struct Block {
  size_t size;
  int card;
};

constexpr int kPinned = kMaxCards;
std::mutex blocks_lock;
auto& blocks = *new std::map<const void*, Block>;  // Leaked: tensors are still freed after static destructors.
int64_t allocated[kMaxCards + 1], peak[kMaxCards + 1];

void release(void* data) {
  std::lock_guard<std::mutex> lock(blocks_lock);
  if (auto block = blocks.extract(data)) allocated[block.mapped().card] -= block.mapped().size;
  c10::free_cpu(data);
}

struct Allocator final : at::Allocator {
  bool pinned;
  explicit Allocator(bool pinned) : pinned(pinned) {}

  at::DataPtr allocate(size_t size) override {
    void* data = c10::alloc_cpu(size);
    int owner = pinned ? kPinned : current_card;
    std::lock_guard<std::mutex> lock(blocks_lock);
    if (data) blocks[data] = {size, owner};
    peak[owner] = std::max(peak[owner], allocated[owner] += size);
    return {data, data, &release, pinned ? Device(at::kCPU) : card(-1)};
  }
  at::DeleterFnPtr raw_deleter() const override { return &release; }
  void copy_data(void* to, const void* from, size_t size) const override { default_copy_data(to, from, size); }
};

Allocator device_memory(false), pinned_memory(true);
REGISTER_ALLOCATOR(kMusa, &device_memory)

void resize_storage(const c10::Storage& storage, size_t size) {
  c10::DeviceGuard guard(storage.device());
  at::DataPtr fresh = device_memory.allocate(size);
  if (storage.data() && size) std::memcpy(fresh.get(), storage.data(), std::min(size, storage.nbytes()));
  storage.set_data_ptr_noswap(std::move(fresh));
  storage.set_nbytes(size);
}

// Cards, streams and events. All work is synchronous, so an event is the time at which it was recorded.

using Clock = std::chrono::steady_clock;

struct Guard final : c10::impl::DeviceGuardImplInterface {
  c10::DeviceType type() const override { return kMusa; }
  DeviceIndex deviceCount() const noexcept override { return cards; }
  Device getDevice() const override { return card(-1); }
  void uncheckedSetDevice(Device to) const noexcept override { current_card = card(to.index()).index(); }
  void setDevice(Device to) const override {
    TORCH_CHECK(card(to.index()).index() < cards, "MUSA error: invalid device ordinal");
    uncheckedSetDevice(to);
  }
  Device exchangeDevice(Device to) const override {
    Device old = getDevice();
    setDevice(to);
    return old;
  }

  Stream getStream(Device on) const noexcept override {
    return Stream(Stream::UNSAFE, card(on.index()), current_stream[card(on.index()).index()]);
  }
  Stream getDefaultStream(Device on) const override { return Stream(Stream::DEFAULT, card(on.index())); }
  Stream getNewStream(Device on, int) const override { return Stream(Stream::UNSAFE, card(on.index()), ++streams_made); }
  Stream getStreamFromGlobalPool(Device on, bool) const override { return getNewStream(on, 0); }
  Stream exchangeStream(Stream to) const noexcept override {
    Stream old = getStream(to.device());
    current_stream[to.device_index()] = to.id();
    return old;
  }
  bool queryStream(const Stream&) const override { return true; }
  void synchronizeStream(const Stream&) const override {}
  void synchronizeDevice(DeviceIndex) const {}

  void record(void** event, const Stream&, DeviceIndex, c10::EventFlag) const override {
    destroyEvent(*event, 0);
    *event = new Clock::time_point(Clock::now());
  }
  void destroyEvent(void* event, DeviceIndex) const noexcept override { delete static_cast<Clock::time_point*>(event); }
  void block(void*, const Stream&) const override {}
  bool queryEvent(void*) const override { return true; }
  void synchronizeEvent(void*) const override {}
  double elapsedTime(void* start, void* end, DeviceIndex) const override {
    auto span = *static_cast<Clock::time_point*>(end) - *static_cast<Clock::time_point*>(start);
    return std::chrono::duration<double, std::milli>(span).count();
  }
};

C10_REGISTER_GUARD_IMPL(PrivateUse1, Guard);

// Random numbers come from a CPU generator, so that a seeded run equals the CPU's.

struct Generator final : c10::GeneratorImpl {
  at::Generator host;
  Generator(DeviceIndex index, at::Generator host)
      : GeneratorImpl(card(index), c10::DispatchKeySet(c10::DispatchKey::PrivateUse1)), host(std::move(host)) {}

  void set_current_seed(uint64_t seed) override { host.set_current_seed(seed); }
  uint64_t current_seed() const override { return host.current_seed(); }
  uint64_t seed() override { return host.seed(); }
  void set_offset(uint64_t offset) override { host.set_offset(offset); }
  uint64_t get_offset() const override { return host.get_offset(); }
  void set_state(const c10::TensorImpl& state) override { host.unsafeGetGeneratorImpl()->set_state(state); }
  c10::intrusive_ptr<c10::TensorImpl> get_state() const override { return host.unsafeGetGeneratorImpl()->get_state(); }
  Generator* clone_impl() const override { return new Generator(device().index(), host.clone()); }
};

at::Generator new_generator(DeviceIndex index) {
  return at::make_generator<Generator>(index, at::detail::createCPUGenerator());
}

#if OLDEST_TORCH
REGISTER_GENERATOR_PRIVATEUSE1(new_generator)
#endif

struct Hooks final : at::PrivateUse1HooksInterface {
  bool isBuilt() const { return true; }
  bool isAvailable() const { return cards > 0; }
  bool hasPrimaryContext(DeviceIndex) const override { return true; }
  DeviceIndex deviceCount() const override { return cards; }
  DeviceIndex getCurrentDevice() const override { return current_card; }
  const at::Generator& getDefaultGenerator(DeviceIndex index) const override {
    static const at::Generator defaults[kMaxCards] = {
        at::make_generator<Generator>(0, at::detail::getDefaultCPUGenerator()),
        at::make_generator<Generator>(1, at::detail::getDefaultCPUGenerator())};
    return defaults[card(index).index()];
  }
  at::Generator getNewGenerator(DeviceIndex index) const { return new_generator(index); }
  at::Allocator* getPinnedMemoryAllocator() const override { return &pinned_memory; }
  bool isPinnedPtr(const void* data) const override {
    std::lock_guard<std::mutex> lock(blocks_lock);
    auto block = blocks.find(data);
    return block != blocks.end() && block->second.card == kPinned;
  }
  void resizePrivateUse1Bytes(const c10::Storage& storage, size_t size) const override { resize_storage(storage, size); }
};

// Kernels that the fallback cannot supply, because they allocate or alias.

const c10::DispatchKeySet kKeys(c10::DispatchKey::PrivateUse1);

Tensor empty(at::IntArrayRef size, std::optional<at::ScalarType> dtype, std::optional<at::Layout>,
             std::optional<Device> device, std::optional<bool>, std::optional<at::MemoryFormat> format) {
  c10::DeviceGuard guard(device.value_or(card(-1)));
  return at::detail::empty_generic(size, &device_memory, kKeys, c10::dtype_or_default(dtype), format);
}

Tensor empty_strided(at::IntArrayRef size, at::IntArrayRef stride, std::optional<at::ScalarType> dtype,
                     std::optional<at::Layout>, std::optional<Device> device, std::optional<bool>) {
  c10::DeviceGuard guard(device.value_or(card(-1)));
  return at::detail::empty_strided_generic(size, stride, &device_memory, kKeys, c10::dtype_or_default(dtype));
}

// A CPU tensor over the same bytes.
Tensor on_host(const Tensor& tensor) {
  if (tensor.is_cpu()) return tensor;
  Tensor alias = at::from_blob(tensor.data_ptr(), tensor.sizes(), tensor.strides(), tensor.options().device(at::kCPU));
  alias._set_conj(tensor.is_conj());
  alias._set_neg(tensor.is_neg());
  return alias;
}

void fit_storage(const Tensor& self) {
  size_t size = at::detail::computeStorageNbytes(self.sizes(), self.strides(), self.itemsize(), self.storage_offset());
  if (size > self.storage().nbytes()) resize_storage(self.storage(), size);
}

const Tensor& resize_(const Tensor& self, at::IntArrayRef size, std::optional<at::MemoryFormat> format) {
  if (self.sizes() != size) self.unsafeGetTensorImpl()->set_sizes_contiguous(size);
  if (format) self.unsafeGetTensorImpl()->empty_tensor_restride(*format);
  fit_storage(self);
  return self;
}

Tensor& set_window(Tensor& self, at::Storage storage, int64_t offset, at::IntArrayRef size, at::IntArrayRef stride) {
  TORCH_CHECK(storage.device() == self.device(), "cannot give a tensor on ", self.device(), " storage on ", storage.device());
  auto* impl = self.unsafeGetTensorImpl();
  impl->set_storage_keep_dtype(std::move(storage));
  impl->set_storage_offset(offset);
  stride.empty() ? impl->set_sizes_contiguous(size) : impl->set_sizes_and_strides(size, stride);
  fit_storage(self);
  return self;
}

Tensor& set_empty(Tensor& self) {
  return self.set_(at::empty({0}, self.options()));
}

Tensor copy_from(const Tensor& from, const Tensor& to, bool) {
  if (to.numel()) on_host(to).copy_(on_host(from));
  return to;
}

Tensor copy_from_and_resize(const Tensor& from, const Tensor& to) {
  return copy_from(from, resize_(to, from.sizes(), std::nullopt), false);
}

void record_stream(Tensor&, Stream) {}

// Makes the file that MUSA_DEVICE_MARK names once the device has done more than a probe's worth of work.
void count_work() {
  static std::atomic<int64_t> operators{0};
  if (++operators == 50 && std::getenv("MUSA_DEVICE_MARK")) std::ofstream(std::getenv("MUSA_DEVICE_MARK")).put('1');
}

void fallback(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  count_work();
  const std::string& name = op.schema().name();
  TORCH_CHECK_NOT_IMPLEMENTED(name.rfind("aten::", 0) == 0, "Could not run '", name, "' with arguments from the 'musa' backend");
  const auto& parameters = op.schema().arguments();
  std::optional<Device> seen;
  auto check = [&](const Tensor& tensor) {
    if (!tensor.defined() || (tensor.is_cpu() && tensor.dim() == 0)) return;
    TORCH_CHECK(!seen || *seen == tensor.device(), "Expected all tensors to be on the same device, but found at least two "
                "devices, ", *seen, " and ", tensor.device(), "! (in ", name, ")");
    seen = tensor.device();
  };
  for (size_t i = 0; i < parameters.size(); ++i) {
    c10::IValue& value = (*stack)[stack->size() - parameters.size() + i];
    if (value.isTensor()) {
      check(value.toTensor());
      // Batch norm's schema hides that it writes its running statistics, so they would not be copied back.
      if (value.toTensor().defined() && parameters[i].name().rfind("running_", 0) == 0) value = on_host(value.toTensor());
    } else if (value.isTensorList() && parameters[i].name() != "indices") {
      for (const Tensor& tensor : value.toTensorVector()) check(tensor);
    } else if (value.isGenerator()) {
      at::Generator generator = value.toGenerator();
      TORCH_CHECK(generator.device().type() == kMusa, "Expected a 'musa' device type for generator but found '",
                  generator.device().type(), "'");
      value = generator.get<Generator>()->host;
    }
  }
  at::native::cpu_fallback(op, stack);
}

template <bool to_low_precision>
void autocast(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  c10::impl::ExcludeDispatchKeyGuard once(c10::DispatchKey::AutocastPrivateUse1);
  at::ScalarType dtype = to_low_precision ? at::autocast::get_autocast_dtype(kMusa) : at::kFloat;
  for (auto value = stack->end() - op.schema().arguments().size(); value != stack->end(); ++value) {
    if (value->isTensor()) *value = at::autocast::cached_cast(dtype, value->toTensor(), kMusa);
  }
  op.callBoxed(stack);
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  m.impl("empty.memory_format", empty);
  m.impl("empty_strided", empty_strided);
  m.impl("resize_", resize_);
  m.impl("set_", set_empty);
  m.impl("set_.source_Storage", static_cast<Tensor& (*)(Tensor&, at::Storage)>(at::native::set_));
  m.impl("set_.source_Storage_storage_offset", set_window);
  m.impl("set_.source_Tensor", at::native::set_tensor_);
  m.impl("is_set_to", at::native::is_set_to);
  m.impl("as_strided", at::native::as_strided_tensorimpl);
  m.impl("view", static_cast<Tensor (*)(const Tensor&, at::IntArrayRef)>(at::native::view));
  m.impl("_reshape_alias", at::native::_reshape_alias);
  m.impl("unfold", at::native::unfold);
  m.impl("view_as_real", at::native::view_as_real);
  m.impl("view_as_complex", at::native::view_as_complex);
  m.impl("_copy_from", copy_from);
  m.impl("_copy_from_and_resize", copy_from_and_resize);
  m.impl("record_stream", record_stream);
}

// `copy_from` honours these bits. Resolving them first would take another copy, without end.
TORCH_LIBRARY_IMPL(aten, Conjugate, m) {
  m.impl("_copy_from", torch::CppFunction::makeFallthrough());
}

TORCH_LIBRARY_IMPL(aten, Negative, m) {
  m.impl("_copy_from", torch::CppFunction::makeFallthrough());
}

// Enough for a sparse buffer to move with its module.
TORCH_LIBRARY_IMPL(aten, SparsePrivateUse1, m) {
  m.impl("_sparse_coo_tensor_with_dims_and_tensors", at::native::new_with_dims_and_tensor_sparse_symint);
  m.impl("empty.memory_format", at::native::empty_sparse_symint);
  m.impl("empty_like", at::native::empty_like_sparse_coo);
  m.impl("copy_", at::native::copy_sparse_wrapper_);
  m.impl("copy_sparse_to_sparse_", at::native::copy_sparse_);
  m.impl("_coalesced_", at::native::_coalesced_sparse_);
  m.impl("_indices", at::native::_indices_sparse);
  m.impl("_values", at::native::_values_sparse);
  m.impl("_nnz", at::native::_nnz_sparse);
  m.impl("is_coalesced", at::native::is_coalesced_sparse);
  m.impl("sparse_dim", at::native::sparse_dim_sparse);
  m.impl("dense_dim", at::native::dense_dim_sparse);
}

TORCH_LIBRARY_IMPL(_, PrivateUse1, m) {
  m.fallback(torch::CppFunction::makeFromBoxedFunction<&fallback>());
}

TORCH_LIBRARY_IMPL(_, AutocastPrivateUse1, m) {
  m.fallback(torch::CppFunction::makeFallthrough());
}

TORCH_LIBRARY_IMPL(aten, AutocastPrivateUse1, m) {
  for (const char* name : {"addmm", "baddbmm", "bmm", "conv1d", "conv2d", "conv3d", "linear", "matmul", "mm",
                           "scaled_dot_product_attention"}) {
    m.impl(name, torch::CppFunction::makeFromBoxedFunction<&autocast<true>>());
  }
  for (const char* name : {"binary_cross_entropy_with_logits", "cross_entropy_loss", "l1_loss", "mse_loss", "nll_loss"}) {
    m.impl(name, torch::CppFunction::makeFromBoxedFunction<&autocast<false>>());
  }
}

std::terminate_handler earlier_terminate;

// Autograd's thread frees a pass's Python objects after `backward()` has returned. If Python is exiting by then, it ends
// the thread inside a destructor, which aborts a program that has succeeded. Such a thread waits here instead.
void park_late_autograd() {
  char name[16] = "";
  pthread_getname_np(pthread_self(), name, sizeof name);
  if (!Py_IsInitialized() && std::string_view(name).starts_with("pt_autograd")) {
    while (true) pause();
  }
  earlier_terminate();
}

}  // namespace

extern "C" {

void musa_start(int visible_cards) {
  cards = std::min(visible_cards, kMaxCards);
  at::RegisterPrivateUse1HooksInterface(new Hooks);
  earlier_terminate = std::set_terminate(park_late_autograd);
}

void musa_synchronize(int) {}
int musa_current() { return current_card; }
void musa_select(int index) { current_card = index; }
int musa_stream(int index) { return current_stream[index]; }
void musa_set_stream(int id) { current_stream[current_card] = id; }
int64_t musa_allocated(int index) { return allocated[index]; }
int64_t musa_peak(int index) { return peak[index]; }
void musa_reset_peak(int index) { peak[index] = allocated[index]; }
}
