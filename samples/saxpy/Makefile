NVCC ?= nvcc
NVCCFLAGS = -O2 -std c++17 --expt-relaxed-constexpr \
	-gencode arch=compute_80,code=compute_80 \
	-Xcompiler -Wall,-DBLOCK=128

saxpy: saxpy.o
	$(NVCC) $(EXTRA_FLAGS) $^ -o $@ -lcudart

%.o: src/%.cu
	$(NVCC) $(NVCCFLAGS) $(EXTRA_FLAGS) -c $< -o $@
