! Tile kernels in Fortran: the types of tileyard/abi.h, and a few procedures over them.
!
! Compile this file in front of your own, which must define the entry point
!
!   integer(c_int) function tileyard_plugin(host, registry) bind(c)
!     type(ty_host), intent(in) :: host
!     type(c_ptr), value :: registry
!
! Kernels run on many threads at once. Declare them `recursive` or compile with -frecursive, and keep no `save`
! variable; a local variable with an initial value is one.
module tileyard
  use, intrinsic :: iso_c_binding
  implicit none
  private :: c_text, tile_of

  integer(c_int32_t), parameter :: TY_ABI_VERSION = 2

  ! Element types.
  integer(c_int32_t), parameter :: TY_TYPE_FLOAT32 = 1, TY_TYPE_FLOAT64 = 2, TY_TYPE_COMPLEX64 = 3, &
                                   TY_TYPE_COMPLEX128 = 4, TY_TYPE_INT32 = 5, TY_TYPE_INT64 = 6, &
                                   TY_TYPE_BOOL = 7, TY_TYPE_INT8 = 8, TY_TYPE_INT16 = 9, &
                                   TY_TYPE_UINT8 = 10, TY_TYPE_UINT16 = 11
  ! Why a kernel fails.
  integer(c_int32_t), parameter :: TY_FAILED = 1, TY_INVALID_INPUT = 2, TY_NOT_POSITIVE_DEFINITE = 3, &
                                   TY_SINGULAR = 4, TY_NOT_CONVERGED = 5, TY_OUT_OF_MEMORY = 6

  type, bind(c) :: ty_array
    integer(c_int64_t) :: rows, cols, tile_height, tile_width, tile_rows, tile_cols
    integer(c_int32_t) :: type, structure, distribution, grid_rows, grid_cols, dimensions
    type(c_ptr) :: name
    integer(c_int64_t) :: extents(6)
  end type

  ! Element (i, j) of a tile is element (row + i, col + j) of its array, all counted from 1.
  type, bind(c) :: ty_tile
    type(c_ptr) :: data
    integer(c_int64_t) :: rows, cols, row, col
    type(c_ptr) :: array
    integer(c_int64_t) :: stamp
  end type

  ! Only the components of the parameter's kind are set. A bool is 0 or 1, and a choice counts from 0.
  type, bind(c) :: ty_argument
    type(c_ptr) :: tiles
    integer(c_int64_t) :: tile_rows, tile_cols
    integer(c_int64_t) :: integer
    real(c_double) :: real, imaginary
    type(c_ptr) :: text
  end type

  ! The start of the agent's table, which is all that a kernel needs.
  type, bind(c) :: ty_host
    integer(c_int32_t) :: version, size
    type(c_funptr) :: add_kernel, add_routine, fail_task, stopping
  end type

  type, bind(c) :: ty_task
    type(c_ptr) :: host
  end type

  abstract interface
    ! Returns 0, or what ty_fail returned.
    integer(c_int) function ty_kernel(task, arguments) bind(c)
      import
      type(ty_task), intent(inout) :: task
      type(ty_argument), intent(in) :: arguments(*)
    end function
  end interface

  ! call ty_elements(argument, a [, k]) points `a` at the elements of the argument's tile, or of tile k of a
  ! range, counted from 1 and column by column. If the tile has another element type, `a` is not associated.
  interface ty_elements
    module procedure ty_float32, ty_float64, ty_complex64, ty_complex128, ty_int32, ty_int64
  end interface

contains

  integer(c_int32_t) function tileyard_abi_version() bind(c)
    tileyard_abi_version = TY_ABI_VERSION
  end function

  ! Call from tileyard_plugin. Returns 0 on success.
  integer(c_int) function ty_add_kernel(host, registry, signature, summary, kernel)
    type(ty_host), intent(in) :: host
    type(c_ptr), intent(in) :: registry
    character(*), intent(in) :: signature, summary
    procedure(ty_kernel) :: kernel
    abstract interface
      integer(c_int) function add_kernel(registry, signature, summary, run, inspect) bind(c)
        import
        type(c_ptr), value :: registry
        character(kind=c_char), intent(in) :: signature(*), summary(*)
        type(c_funptr), value :: run, inspect
      end function
    end interface
    procedure(add_kernel), pointer :: add

    call c_f_procpointer(host%add_kernel, add)
    ty_add_kernel = add(registry, c_text(signature), c_text(summary), c_funloc(kernel), c_null_funptr)
  end function

  ! Fails the job. `index` is a place in the whole array, counted from 1. Return the result from the kernel.
  recursive integer(c_int) function ty_fail(task, message, reason, index)
    type(ty_task), intent(inout) :: task
    character(*), intent(in) :: message
    integer(c_int32_t), intent(in), optional :: reason
    integer(c_int64_t), intent(in), optional :: index
    abstract interface
      integer(c_int) function fail_task(task, reason, index, message) bind(c)
        import
        type(ty_task), intent(inout) :: task
        integer(c_int32_t), value :: reason
        integer(c_int64_t), value :: index
        character(kind=c_char), intent(in) :: message(*)
      end function
    end interface
    procedure(fail_task), pointer :: fail
    type(ty_host), pointer :: host
    integer(c_int32_t) :: why
    integer(c_int64_t) :: place

    why = TY_FAILED
    if (present(reason)) why = reason
    place = 0
    if (present(index)) place = index
    call c_f_pointer(task%host, host)
    call c_f_procpointer(host%fail_task, fail)
    ty_fail = fail(task, why, place, c_text(message))
  end function

  ! True once the job has failed or was cancelled. A long kernel may return early then.
  recursive logical function ty_stopping(task)
    type(ty_task), intent(inout) :: task
    abstract interface
      integer(c_int) function stopping(task) bind(c)
        import
        type(ty_task), intent(inout) :: task
      end function
    end interface
    procedure(stopping), pointer :: ask
    type(ty_host), pointer :: host

    call c_f_pointer(task%host, host)
    call c_f_procpointer(host%stopping, ask)
    ty_stopping = ask(task) /= 0
  end function

  ! The argument's tile, or tile k of a range: its size, and its offsets in its array.
  recursive type(ty_tile) function ty_tile_of(argument, k)
    type(ty_argument), intent(in) :: argument
    integer, intent(in), optional :: k
    type(ty_tile), pointer :: tiles(:)

    call c_f_pointer(argument%tiles, tiles, [argument%tile_rows * argument%tile_cols])
    if (present(k)) then
      ty_tile_of = tiles(k)
    else
      ty_tile_of = tiles(1)
    end if
  end function

  ! The array that a tile belongs to.
  recursive type(ty_array) function ty_array_of(tile)
    type(ty_tile), intent(in) :: tile
    type(ty_array), pointer :: array

    call c_f_pointer(tile%array, array)
    ty_array_of = array
  end function

  pure recursive function c_text(text)
    character(*), intent(in) :: text
    character(len=len_trim(text) + 1, kind=c_char) :: c_text

    c_text = trim(text)//c_null_char
  end function

  ! False if the tile does not hold `element_type`.
  recursive logical function tile_of(argument, k, element_type, tile)
    type(ty_argument), intent(in) :: argument
    integer, intent(in), optional :: k
    integer(c_int32_t), intent(in) :: element_type
    type(ty_tile), intent(out) :: tile
    type(ty_array) :: array

    tile = ty_tile_of(argument, k)
    array = ty_array_of(tile)
    tile_of = array%type == element_type
  end function

  recursive subroutine ty_float32(argument, a, k)
    type(ty_argument), intent(in) :: argument
    real(c_float), pointer, contiguous, intent(out) :: a(:, :)
    integer, intent(in), optional :: k
    type(ty_tile) :: tile

    nullify (a)
    if (tile_of(argument, k, TY_TYPE_FLOAT32, tile)) call c_f_pointer(tile%data, a, [tile%rows, tile%cols])
  end subroutine

  recursive subroutine ty_float64(argument, a, k)
    type(ty_argument), intent(in) :: argument
    real(c_double), pointer, contiguous, intent(out) :: a(:, :)
    integer, intent(in), optional :: k
    type(ty_tile) :: tile

    nullify (a)
    if (tile_of(argument, k, TY_TYPE_FLOAT64, tile)) call c_f_pointer(tile%data, a, [tile%rows, tile%cols])
  end subroutine

  recursive subroutine ty_complex64(argument, a, k)
    type(ty_argument), intent(in) :: argument
    complex(c_float_complex), pointer, contiguous, intent(out) :: a(:, :)
    integer, intent(in), optional :: k
    type(ty_tile) :: tile

    nullify (a)
    if (tile_of(argument, k, TY_TYPE_COMPLEX64, tile)) call c_f_pointer(tile%data, a, [tile%rows, tile%cols])
  end subroutine

  recursive subroutine ty_complex128(argument, a, k)
    type(ty_argument), intent(in) :: argument
    complex(c_double_complex), pointer, contiguous, intent(out) :: a(:, :)
    integer, intent(in), optional :: k
    type(ty_tile) :: tile

    nullify (a)
    if (tile_of(argument, k, TY_TYPE_COMPLEX128, tile)) call c_f_pointer(tile%data, a, [tile%rows, tile%cols])
  end subroutine

  recursive subroutine ty_int32(argument, a, k)
    type(ty_argument), intent(in) :: argument
    integer(c_int32_t), pointer, contiguous, intent(out) :: a(:, :)
    integer, intent(in), optional :: k
    type(ty_tile) :: tile

    nullify (a)
    if (tile_of(argument, k, TY_TYPE_INT32, tile)) call c_f_pointer(tile%data, a, [tile%rows, tile%cols])
  end subroutine

  recursive subroutine ty_int64(argument, a, k)
    type(ty_argument), intent(in) :: argument
    integer(c_int64_t), pointer, contiguous, intent(out) :: a(:, :)
    integer, intent(in), optional :: k
    type(ty_tile) :: tile

    nullify (a)
    if (tile_of(argument, k, TY_TYPE_INT64, tile)) call c_f_pointer(tile%data, a, [tile%rows, tile%cols])
  end subroutine

end module tileyard
