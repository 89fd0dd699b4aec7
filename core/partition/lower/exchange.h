// The dimensions of a site's tensors, as lines along which elements are exchanged.
#ifndef SHARDD_PARTITION_LOWER_EXCHANGE_H
#define SHARDD_PARTITION_LOWER_EXCHANGE_H

#include "core/partition/lower/lowering.h"
#include "core/spmd/exchange.h"

static inline Line line_along(Site *site, uint32_t dim, Axes axes) {
    return (Line){site->spmd, site->mesh, dim, axes, axes_size(axes), site};
}

static inline Line line_of(Site *site, uint32_t tensor, uint32_t dim) {
    return line_along(site, dim, site_axes(site, tensor, dim));
}

#endif
