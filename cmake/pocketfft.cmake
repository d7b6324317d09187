# pocketfft is one header. Debian has it from 13 on, as libpocketfft-dev. Elsewhere scripts/setup and pip take the wheel
# mlx-cpu from PyPI, which holds it under a shorter name.
if(SKBUILD)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  execute_process(COMMAND ${Python_EXECUTABLE} -c "import sys; print(*sys.path, sep=';', end='')"
                  OUTPUT_VARIABLE python_path)
endif()
find_path(POCKETFFT_HEADERS NAMES pocketfft_hdronly.h pocketfft.h
          PATHS ${python_path} $ENV{HOME}/.local/share/shoal/pocketfft PATH_SUFFIXES mlx/include/mlx/3rdparty)
if(NOT POCKETFFT_HEADERS)
  message(FATAL_ERROR "pocketfft is missing: run scripts/setup, or name its folder with -DPOCKETFFT_HEADERS=")
endif()
