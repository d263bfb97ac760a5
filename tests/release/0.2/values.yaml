# Written by release 0.2 (commit 29b0e26). Do not edit.
checkpoint:
  frame: base_link
  model: fff7e3a6bce83c28
  aligned: false
  familiar: false
  table_height: 0.0
  intent:
    instruction: put the red cube in the bowl
    verb: null
    object: null
    destination: null
    unknown: []
    by_place: false
    steps: []
  objects:
  - label: blue ball
    kind: ball
    colour: blue
    hollow: false
    confidence: 0.954632
    position: [0.367045, -0.11641, 0.085096]
    width: 0.021539
    height: 0.043406
    pixel_in_hundreds: [0.575061, 1.831119]
    yaw: null
  - label: blue ball
    kind: ball
    colour: blue
    hollow: false
    confidence: 0.956921
    position: [0.233147, 0.100489, 0.080763]
    width: 0.022193
    height: 0.045152
    pixel_in_hundreds: [2.13968, 1.288892]
    yaw: null
  - label: blue ball
    kind: ball
    colour: blue
    hollow: false
    confidence: 0.956662
    position: [0.321654, 0.10566, 0.071274]
    width: 0.021251
    height: 0.044056
    pixel_in_hundreds: [2.164603, 1.78946]
    yaw: null
  - label: blue ball
    kind: ball
    colour: blue
    hollow: false
    confidence: 0.814192
    position: [0.363109, 0.119927, 0.143836]
    width: 0.036787
    height: 0.069782
    pixel_in_hundreds: [2.389506, 1.802329]
    yaw: null
  matches:
    the green ball: []
    the mug: []
  depth:
    shape: [240, 320]
    values: [0.487027, 0.494672, 0.494043, 0.493121, 0.500632, 0.500486, 0.487104, 0.496974, 0.500852,
      0.506854, 0.495305, 0.503629]
  raw_depth:
    shape: [240, 320]
    values: [0.487027, 0.494672, 0.494043, 0.493121, 0.500632, 0.500486, 0.487104, 0.496974, 0.500852,
      0.506854, 0.495305, 0.503629]
  confidence:
    shape: [240, 320]
    values: [0.510528, 0.499855, 0.497027, 0.514415, 0.504696, 0.504548, 0.493856, 0.498432, 0.492179,
      0.50624, 0.509263, 0.491315]
  features:
    spatiolm:
      shape: [64, 49]
      values: [-0.137085, -0.146973, 0.250244, -0.169922, -0.090271, 0.153442, -0.110596, -0.061584, 1.595703,
        0.084229, 0.695801, -0.695312]
    vlm:
      shape: [64, 32]
      values: [-0.644531, 0.44751, 1.192383, -0.172363, 0.848633, 0.130981, -0.263672, 0.105774, -0.408203,
        0.604492, 0.13623, -1.011719]
    places:
      shape: [64, 3]
      values: [-0.222833, 0.015, -0.093838, -0.261405, -0.027471, 0.015, 0.015, -0.232758, 0.24828, 0.325235,
        0.015, 0.015]
    words:
      shape: [64]
      values: [-0.276254, -0.634485, -0.596262, -0.09639, 0.333068, 0.095117, -0.872058, -0.248458, -0.25191,
        0.874023, 0.887199, 0.124028]
camera_calibration:
  width: 320
  height: 240
  fx: 266.284717
  fy: 266.284717
  cx: 159.5
  cy: 119.5
  distortion:
  - 0.0
  - 0.0
  - 0.0
  - 0.0
  - 0.0
  table_height: 0.0
  rotation:
  - - -0.137568
    - 0.73307
    - -0.666096
  - - 0.990492
    - 0.101815
    - -0.092513
  - - -0.0
    - -0.67249
    - -0.740106
  translation:
  - 0.53
  - 0.05
  - 0.42
arm_calibration:
  width: 640
  height: 480
  fx: 532.569434
  fy: 532.569434
  cx: 319.5
  cy: 239.5
  distortion:
  - -0.1
  - 0.02
  - 0.001
  - -0.002
  - 0.0
  table_height: -0.01
  rotation:
  - - -0.137568
    - 0.73307
    - -0.666096
  - - 0.990492
    - 0.101815
    - -0.092513
  - - -0.0
    - -0.67249
    - -0.740106
  translation:
  - 0.53
  - 0.05
  - 0.42
  joint_offsets:
  - 0.01
  - 0.02
  - -0.03
  - 0.04
  - -1.5
  - 0.0
  servo_ranges: 3fa1c0d29b7e
arm_file:
  joints:
  - waist
  - shoulder
  - elbow
  - forearm_roll
  - wrist_pitch
  - wrist_roll
  - finger
  home:
  - 0.0
  - -0.5
  - 1.4
  - 0.0
  - 1.5
  - 0.0
  - 0.03
  ready:
  - 0.0
  - 0.3
  - 1.7
  - 0.0
  - 1.14
  - 0.0
  - 0.03
  max_speed: 2.0
  max_acceleration: 30.0
  lower:
  - -3.0
  - -1.9
  - -2.6
  - -3.0
  - -2.0
  - -3.1
  - 0.0
  upper:
  - 3.0
  - 1.9
  - 2.6
  - 3.0
  - 2.0
  - 3.1
  - 0.032
  gripper:
    open: 0.03
    closed: 0.0
    empty_below: 0.004
    max_width: 0.048
  tool:
    rotation:
    - - 0.999999
      - 0.0
      - -0.001593
    - - 0.0
      - 1.0
      - 0.0
    - - 0.001593
      - 0.0
      - 0.999999
    translation:
    - 0.247065
    - 0.0
    - 0.126945
training_set:
  frames:
  - brightness: 0.345639
    camera:
      width: 128
      height: 96
      fx: 95.861316
      fy: 95.861316
      cx: 63.5
      cy: 47.5
      distortion: []
      table_height: 0.0
      rotation:
      - [-0.023112, 0.716349, -0.697359]
      - [0.999716, 0.01247, -0.020322]
      - [-0.005862, -0.69763, -0.716434]
      translation: [0.573575, -0.000694, 0.390039]
    depth:
      shape: [48, 64]
      values: [1.485352, 1.712891, 0.800781, 0.703125, 0.633301, 0.559082, 0.523438, 0.484131, 0.449951,
        0.417236, 0.391846, 0.369141]
    kind: [cube, cube, cube, cylinder, cube, cylinder, cylinder, bowl]
    colour: [red, purple, orange, blue, green, orange, purple, purple]
    centre:
    - [0.585874, 0.420833]
    - [0.419722, 0.455714]
    - [0.416098, 0.57974]
    - [0.719443, 0.506961]
    - [0.288369, 0.610755]
    - [0.291926, 0.421007]
    - [0.209277, 0.521075]
    - [0.852607, 0.462532]
    extent:
    - [0.040805, 0.040805]
    - [0.047349, 0.047349]
    - [0.045453, 0.045453]
    - [0.039543, 0.044842]
    - [0.046239, 0.046239]
    - [0.04316, 0.04217]
    - [0.039294, 0.05127]
    - [0.143642, 0.039966]
    visible: [true, true, true, true, true, true, true, true]
  - brightness: 0.499964
    camera:
      width: 120
      height: 80
      fx: 117.021085
      fy: 117.021085
      cx: 59.5
      cy: 39.5
      distortion: []
      table_height: 0.0
      rotation:
      - [0.567414, 0.723046, -0.394012]
      - [0.822399, -0.473641, 0.315157]
      - [0.041253, -0.50286, -0.863383]
      translation: [0.438577, -0.217613, 0.571664]
    depth:
      shape: [40, 60]
      values: [1.833008, 0.802246, 0.749512, 0.750488, 0.691406, 0.663574, 0.664551, 0.62793, 0.595215,
        0.596191, 0.566406, 0.567383]
    kind: [cylinder, cylinder, cylinder, cube, cylinder, cylinder, ball, bowl, plate]
    colour: [yellow, blue, blue, orange, orange, blue, yellow, orange, red]
    centre:
    - [0.793886, 0.413413]
    - [0.442347, 0.559796]
    - [0.757155, 0.193943]
    - [0.530091, 0.709903]
    - [0.629229, 0.653404]
    - [0.728919, 0.594397]
    - [0.672769, 0.270717]
    - [0.254402, 0.706409]
    - [0.580601, 0.412383]
    extent:
    - [0.038754, 0.050835]
    - [0.048345, 0.046793]
    - [0.039933, 0.03963]
    - [0.046191, 0.046191]
    - [0.042021, 0.049915]
    - [0.040349, 0.045919]
    - [0.037193, 0.037193]
    - [0.165113, 0.060827]
    - [0.136235, 0.016445]
    visible: [true, true, true, true, true, true, true, true, true]
  - brightness: 0.151351
    camera:
      width: 100
      height: 100
      fx: 108.465404
      fy: 108.465404
      cx: 49.5
      cy: 49.5
      distortion: []
      table_height: 0.0
      rotation:
      - [0.952435, 0.246796, -0.178773]
      - [0.299652, -0.651662, 0.696811]
      - [0.055471, -0.717237, -0.694618]
      translation: [0.312091, -0.394781, 0.409717]
    depth:
      shape: [50, 50]
      values: [0.456543, 0.983887, 0.51709, 0.725098, 0.535645, 0.633789, 0.557617, 0.539062, 0.482178,
        0.468262, 0.424805, 0.414307]
    kind: [cube, cylinder, cylinder, cube, cylinder, cube, bowl, plate]
    colour: [red, yellow, orange, blue, blue, yellow, orange, white]
    centre:
    - [0.219946, 0.849853]
    - [0.409405, 0.500544]
    - [0.495977, 0.813549]
    - [0.301406, 0.671528]
    - [0.628686, 0.296388]
    - [0.490123, 0.433929]
    - [0.68739, 0.57846]
    - [0.465159, 0.304499]
    extent:
    - [0.086413, 0.086413]
    - [0.061797, 0.056056]
    - [0.080687, 0.069827]
    - [0.07144, 0.07144]
    - [0.051391, 0.049706]
    - [0.053743, 0.053743]
    - [0.206848, 0.07449]
    - [0.159927, 0.015892]
    visible: [true, true, true, true, true, true, true, true]
  - brightness: 0.291999
    camera:
      width: 120
      height: 80
      fx: 103.679186
      fy: 103.679186
      cx: 59.5
      cy: 39.5
      distortion: []
      table_height: 0.0
      rotation:
      - [0.894822, 0.38242, -0.230322]
      - [0.445533, -0.732451, 0.514796]
      - [0.028169, -0.563267, -0.825794]
      translation: [0.342134, -0.337567, 0.550504]
    depth:
      shape: [40, 60]
      values: [1.802734, 0.862793, 0.599609, 0.780273, 0.723633, 0.674316, 0.664551, 0.623047, 0.586426,
        0.579102, 0.546875, 0.541016]
    kind: [ball, cube, cylinder, cylinder, ball, cube, ball, plate, bowl]
    colour: [blue, purple, blue, orange, orange, red, red, red, orange]
    centre:
    - [0.61675, 0.532385]
    - [0.524569, 0.633721]
    - [0.633654, 0.322198]
    - [0.659214, 0.422333]
    - [0.449924, 0.547705]
    - [0.47749, 0.334128]
    - [0.329443, 0.665874]
    - [0.471065, 0.859078]
    - [0.58126, 0.206168]
    extent:
    - [0.040066, 0.040066]
    - [0.037673, 0.037673]
    - [0.039013, 0.039208]
    - [0.037902, 0.037549]
    - [0.04704, 0.04704]
    - [0.042045, 0.042045]
    - [0.050485, 0.050485]
    - [0.148184, 0.01447]
    - [0.115191, 0.033115]
    visible: [true, true, true, true, true, true, true, true, true]
  topics: [depth, side, count, distance, range, width]
  first questions:
  - - ['Does the purple cube stand nearer to the viewer than the orange cylinder, or farther away?', nearer]
  - - ['Consider the bowl. is it nearer or further than the red plate?', nearer]
  - - ['Closer or further: where is the yellow cube relative to the orange bowl?', farther]
  - - ['Is the plate closer to the camera than the bowl or farther?', nearer]
frame_weights:
- 0.5
- 1.0
- 2.0
- 0.5
tabletop:
  frame: base_link
  model: 999ce804564fea87
  aligned: true
  familiar: true
  table_height: 0.0
  intent:
    instruction: put the red cube in the bowl
    verb: put
    object: the red cube
    destination: the bowl
    unknown: []
    by_place: false
    steps: []
  objects:
  - label: red cube
    kind: cube
    colour: red
    hollow: false
    confidence: 0.999983
    position: [0.163808, -0.163346, 0.012931]
    width: 0.025746
    height: 0.025862
    pixel_in_hundreds: [0.836389, 1.11762]
    yaw: -2.723025
  - label: blue cube
    kind: cube
    colour: blue
    hollow: false
    confidence: 0.999999
    position: [0.22944, -0.130155, 0.015584]
    width: 0.030664
    height: 0.030632
    pixel_in_hundreds: [0.887762, 1.366744]
    yaw: -1.974515
  - label: yellow cylinder
    kind: cylinder
    colour: yellow
    hollow: false
    confidence: 0.999988
    position: [0.168759, -0.049187, 0.015446]
    width: 0.028049
    height: 0.030892
    pixel_in_hundreds: [1.359614, 1.181156]
    yaw: null
  - label: white plate
    kind: plate
    colour: white
    hollow: true
    confidence: 0.999989
    position: [0.253601, 0.013587, 0.005494]
    width: 0.114252
    height: 0.010949
    pixel_in_hundreds: [1.605545, 1.585191]
    yaw: null
  - label: green ball
    kind: ball
    colour: green
    hollow: false
    confidence: 0.999998
    position: [0.158378, 0.062412, 0.013269]
    width: 0.025594
    height: 0.025711
    pixel_in_hundreds: [1.903491, 1.206485]
    yaw: null
  - label: white bowl
    kind: bowl
    colour: white
    hollow: true
    confidence: 0.999989
    position: [0.17134, 0.191139, 0.015843]
    width: 0.109393
    height: 0.031625
    pixel_in_hundreds: [2.554386, 1.312876]
    yaw: null
  matches:
    the red cube:
    - label: red cube
      kind: cube
      colour: red
      hollow: false
      confidence: 0.999816
      position: [0.163808, -0.163346, 0.012931]
      width: 0.025746
      height: 0.025862
      pixel_in_hundreds: [0.836389, 1.11762]
      yaw: -2.723025
    the bowl:
    - label: white bowl
      kind: bowl
      colour: white
      hollow: true
      confidence: 0.999769
      position: [0.17134, 0.191139, 0.015843]
      width: 0.109393
      height: 0.031625
      pixel_in_hundreds: [2.554386, 1.312876]
      yaw: null
    the green ball:
    - label: green ball
      kind: ball
      colour: green
      hollow: false
      confidence: 0.999985
      position: [0.158378, 0.062412, 0.013269]
      width: 0.025594
      height: 0.025711
      pixel_in_hundreds: [1.903491, 1.206485]
      yaw: null
    the mug: []
  depth:
    shape: [240, 320]
    values: [0.938563, 0.86137, 0.768017, 0.693917, 0.636572, 0.589376, 0.540979, 0.510399, 0.473093,
      0.450881, 0.42607, 0.402981]
  raw_depth:
    shape: [240, 320]
    values: [0.974729, 0.906904, 0.805021, 0.724724, 0.662817, 0.612131, 0.56686, 0.533412, 0.493278,
      0.469173, 0.442566, 0.421303]
  confidence:
    shape: [240, 320]
    values: [0.663397, 0.793554, 0.8666, 0.885606, 0.898563, 0.882265, 0.871808, 0.90543, 0.912102, 0.89686,
      0.878847, 0.857181]
scene:
  frame: base_link
  model: 999ce804564fea87
  aligned: true
  familiar: true
  table_height: 0.0
  intent:
    instruction: put the red cube in the bowl
    verb: put
    object: the red cube
    destination: the bowl
    unknown: []
    by_place: false
    steps: []
  objects:
  - label: red cube
    kind: cube
    colour: red
    hollow: false
    confidence: 0.999983
    position: [0.163808, -0.163346, 0.012931]
    width: 0.025746
    height: 0.025862
    pixel_in_hundreds: [0.836389, 1.11762]
    yaw: -2.723025
  - label: blue cube
    kind: cube
    colour: blue
    hollow: false
    confidence: 0.999999
    position: [0.22944, -0.130155, 0.015584]
    width: 0.030664
    height: 0.030632
    pixel_in_hundreds: [0.887762, 1.366744]
    yaw: -1.974515
  - label: yellow cylinder
    kind: cylinder
    colour: yellow
    hollow: false
    confidence: 0.999988
    position: [0.168759, -0.049187, 0.015446]
    width: 0.028049
    height: 0.030892
    pixel_in_hundreds: [1.359614, 1.181156]
    yaw: null
  - label: white plate
    kind: plate
    colour: white
    hollow: true
    confidence: 0.999989
    position: [0.253601, 0.013587, 0.005494]
    width: 0.114252
    height: 0.010949
    pixel_in_hundreds: [1.605545, 1.585191]
    yaw: null
  - label: green ball
    kind: ball
    colour: green
    hollow: false
    confidence: 0.999998
    position: [0.158378, 0.062412, 0.013269]
    width: 0.025594
    height: 0.025711
    pixel_in_hundreds: [1.903491, 1.206485]
    yaw: null
  - label: white bowl
    kind: bowl
    colour: white
    hollow: true
    confidence: 0.999989
    position: [0.17134, 0.191139, 0.015843]
    width: 0.109393
    height: 0.031625
    pixel_in_hundreds: [2.554386, 1.312876]
    yaw: null
  matches:
    the red cube:
    - label: red cube
      kind: cube
      colour: red
      hollow: false
      confidence: 0.999816
      position: [0.163808, -0.163346, 0.012931]
      width: 0.025746
      height: 0.025862
      pixel_in_hundreds: [0.836389, 1.11762]
      yaw: -2.723025
    the bowl:
    - label: white bowl
      kind: bowl
      colour: white
      hollow: true
      confidence: 0.999769
      position: [0.17134, 0.191139, 0.015843]
      width: 0.109393
      height: 0.031625
      pixel_in_hundreds: [2.554386, 1.312876]
      yaw: null
    the green ball:
    - label: green ball
      kind: ball
      colour: green
      hollow: false
      confidence: 0.999985
      position: [0.158378, 0.062412, 0.013269]
      width: 0.025594
      height: 0.025711
      pixel_in_hundreds: [1.903491, 1.206485]
      yaw: null
    the mug: []
  stamp: 12.5
  obstacles:
    shape: [88, 3]
    values: [-0.1, 0.021, 0.027, 0.037, 0.054, 0.074, 0.094, 0.118, 0.14, 0.158, 0.183, 0.202]
  features:
    words:
      shape: [1152]
      values: [-0.99681, -1.093386, -0.419707, 0.241632, 0.066457, -0.3216, 0.282084, -0.042366, -0.14372,
        0.151395, 0.910825, 0.105601]
  details:
  - cues: {range: 0.53511, steepness: 0.75576, log_pixels: 2.76119, presence_doubt: -5.63614, kind_doubt: -5.76567,
      colour_doubt: -4.51819, dissent: 0.01548, lift: 0.00874, depth_confidence: 0.89249, brightness: 0.55317,
      novelty: 0.68494}
    region:
    - [0.23944, -0.13015, 0.01558]
    - [0.22944, -0.12015, 0.01558]
    - [0.22944, -0.13015, 0.02558]
    candidates: [red cube]
    misfits: []
  - cues: {range: 0.55108, steepness: 0.73806, log_pixels: 2.52174, presence_doubt: -5.47055, kind_doubt: -5.65914,
      colour_doubt: -5.23895, dissent: 0.03728, lift: 0.0161, depth_confidence: 0.89183, brightness: 0.55317,
      novelty: 0.68494}
    region: null
    candidates: []
    misfits: []
  - cues: {range: 0.55848, steepness: 0.72367, log_pixels: 4.01618, presence_doubt: -4.93075, kind_doubt: -3.6755,
      colour_doubt: -5.79695, dissent: 0.0538, lift: 0.00097, depth_confidence: 0.8884, brightness: 0.55317,
      novelty: 0.68494}
    region: null
    candidates: []
    misfits: []
  - cues: {range: 0.49954, steepness: 0.82978, log_pixels: 4.11992, presence_doubt: -4.91344, kind_doubt: -4.35037,
      colour_doubt: -3.92265, dissent: 0.01569, lift: 0.00184, depth_confidence: 0.91638, brightness: 0.55317,
      novelty: 0.68494}
    region: null
    candidates: []
    misfits: []
  - cues: {range: 0.55136, steepness: 0.73374, log_pixels: 2.61003, presence_doubt: -4.89679, kind_doubt: -5.86722,
      colour_doubt: -4.69225, dissent: 0.07873, lift: 0.0, depth_confidence: 0.89972, brightness: 0.55317,
      novelty: 0.68494}
    region: null
    candidates: []
    misfits: []
  - cues: {range: 0.58764, steepness: 0.69272, log_pixels: 2.49615, presence_doubt: -4.74074, kind_doubt: -5.21282,
      colour_doubt: -3.80135, dissent: 0.03847, lift: 0.0, depth_confidence: 0.89182, brightness: 0.55317,
      novelty: 0.68494}
    region: null
    candidates: []
    misfits: []
module_fit:
- snug-across-high
- snug-across-low
- wide-radial-low
- wide-radial-high
- wide-across-low
- wide-across-high
- snug-radial-low
- snug-radial-high
- wide-roomy-low
- wide-roomy-high
- snug-roomy-low
- snug-roomy-high
policy:
- [-0.009895, -1.030146, 0.316415, 1.418532, 0.010594, 0.591773]
- [-0.00724, -0.953028, 0.317536, 1.400094, 0.004643, 0.590622]
- [-0.007822, -0.890728, 0.302846, 1.387001, -0.003165, 0.600981]
- [-0.009797, -0.838398, 0.297937, 1.382082, -0.004967, 0.597223]
- [-0.005127, -0.801551, 0.286736, 1.376319, 0.00755, 0.600029]
- [-0.011262, -0.769231, 0.282256, 1.382284, 0.013773, 0.594721]
- [-0.015197, -0.74666, 0.281863, 1.3792, 0.001285, 0.593796]
- [-0.016335, -0.725328, 0.281971, 1.375933, 0.00143, 0.598844]
- [-0.01946, -0.713124, 0.278059, 1.374819, 0.006679, 0.597694]
answer: ;&<<
predictions:
- AAAAAAAAAAAAAAC%
- AAAAAAC%AC%AC%AA
- AAAAAAAAAAAAAAAA
- AAAAAAAAAAAAAAAA
