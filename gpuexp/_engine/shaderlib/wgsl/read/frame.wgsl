#import struct/FrameInfo

@group(0) var<uniform> frame: FrameInfo;
