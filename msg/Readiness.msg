# Whether the robot may navigate on its pose. Latched; published at each change and twice a second.

std_msgs/Header header
bool ready
string reason               # why not; empty when ready
float32 position_deviation  # m along the worst direction; infinite while unknown
float32 heading_deviation   # rad; infinite while unknown
float32 scan_age            # s since a scan last gave a pose; infinite if none has
float32 odometry_age        # s since the latest odometry; infinite if there has been none
bool needs_driving          # the inputs are fresh, but the pose is not good enough
