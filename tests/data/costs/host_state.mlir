// State on the host counts on the device only while it is there.
// expect peak_memory_bytes 1024
// expect peak_host_memory_bytes 2048
func.func @main(%x: tensor<16x16xf32> {mhlo.memory_kind = "pinned_host"}) -> (tensor<16x16xf32> {mhlo.memory_kind = "pinned_host"}) {
  %a = stablehlo.custom_call @annotate_device_placement(%x) {has_side_effect = true, mhlo.frontend_attributes = {_xla_buffer_placement = "device"}} : (tensor<16x16xf32>) -> tensor<16x16xf32>
  %b = stablehlo.tanh %a : tensor<16x16xf32>
  %y = stablehlo.custom_call @annotate_device_placement(%b) {has_side_effect = true, mhlo.frontend_attributes = {_xla_buffer_placement = "pinned_host"}} : (tensor<16x16xf32>) -> tensor<16x16xf32>
  return %y : tensor<16x16xf32>
}
