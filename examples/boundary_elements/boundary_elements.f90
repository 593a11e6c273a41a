! The single-layer operator of Laplace's equation, by collocation. Each tile of the matrix is filled from the
! whole mesh, which every agent has, and from the tile's own offsets.
!
!   gfortran -O2 -frecursive -shared -fPIC kernels/sdk/tileyard/tileyard.f90 \
!       examples/boundary_elements/boundary_elements.f90 -o boundary_elements.so
!
! A mesh is one tile with a row for each panel: x, y and z of its centre, and its area.
module boundary_elements
  use tileyard
  implicit none
  real(c_double), parameter :: pi = acos(-1d0)

contains

  ! Panels of equal area along a spiral. A real code would read its mesh with {file: mesh.npy}.
  integer(c_int) function sphere_mesh(task, arguments) bind(c) result(status)
    type(ty_task), intent(inout) :: task
    type(ty_argument), intent(in) :: arguments(*)
    real(c_double), pointer, contiguous :: mesh(:, :)
    real(c_double) :: radius, z, angle
    integer :: i, n

    status = check_mesh(task, arguments(1), 0_c_int64_t)
    if (status /= 0) return
    call ty_elements(arguments(1), mesh)
    radius = arguments(2)%real
    n = size(mesh, 1)
    do i = 1, n
      z = 1 - (2*i - 1d0)/n
      angle = i*pi*(3 - sqrt(5d0))
      mesh(i, 1:3) = radius*[sqrt(1 - z**2)*cos(angle), sqrt(1 - z**2)*sin(angle), z]
      mesh(i, 4) = 4*pi*radius**2/n
    end do
  end function

  ! A(p, q) is the potential at the centre of panel p of a unit charge spread over panel q.
  integer(c_int) function single_layer(task, arguments) bind(c) result(status)
    type(ty_task), intent(inout) :: task
    type(ty_argument), intent(in) :: arguments(*)
    real(c_double), pointer, contiguous :: mesh(:, :), a(:, :)
    type(ty_tile) :: tile
    integer(c_int64_t) :: i, j, p, q

    tile = ty_tile_of(arguments(2))
    status = check_mesh(task, arguments(1), max(tile%row + tile%rows, tile%col + tile%cols))
    if (status /= 0) return
    call ty_elements(arguments(1), mesh)
    call ty_elements(arguments(2), a)
    do j = 1, tile%cols
      q = tile%col + j
      do i = 1, tile%rows
        p = tile%row + i
        if (p == q) then
          a(i, j) = 1/(2*sqrt(pi*mesh(q, 4)))  ! that of a disc, at its centre
        else
          a(i, j) = 1/(4*pi*norm2(mesh(p, 1:3) - mesh(q, 1:3)))
        end if
      end do
    end do
  end function

  integer(c_int) function check_mesh(task, argument, panels) result(status)
    type(ty_task), intent(inout) :: task
    type(ty_argument), intent(in) :: argument
    integer(c_int64_t), intent(in) :: panels
    type(ty_tile) :: mesh

    mesh = ty_tile_of(argument)
    status = 0
    if (mesh%cols /= 4 .or. mesh%row /= 0 .or. mesh%rows < panels) then
      status = ty_fail(task, "the mesh must be one tile, with 4 columns and a row for each panel", TY_INVALID_INPUT)
    end if
  end function

  integer(c_int) function tileyard_plugin(host, registry) bind(c) result(status)
    type(ty_host), intent(in) :: host
    type(c_ptr), value :: registry

    status = ty_add_kernel(host, registry, "sphere_mesh(mesh: inout tile<float64>, radius: real = 1)", &
                           "Covers a sphere with panels.", sphere_mesh)
    if (status /= 0) return
    status = ty_add_kernel(host, registry, "single_layer(mesh: in tile<float64>, A: inout tile<float64>)", &
                           "Fills a tile of the single-layer operator.", single_layer)
  end function

end module boundary_elements
