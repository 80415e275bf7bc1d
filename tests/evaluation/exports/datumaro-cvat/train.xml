<?xml version="1.0" encoding="utf-8"?>
<annotations>
  <version>1.1</version>
  <meta>
    <task>
      <id></id>
      <name>train</name>
      <size>1</size>
      <mode>annotation</mode>
      <overlap></overlap>
      <start_frame>0</start_frame>
      <stop_frame>1</stop_frame>
      <frame_filter></frame_filter>
      <z_order>True</z_order>
      <labels>
        <label>
          <name>pair</name>
          <attributes>
          </attributes>
        </label>
        <label>
          <name>solo</name>
          <attributes>
          </attributes>
        </label>
      </labels>
    </task>
  </meta>
  <image id="0" name="t.png" width="200" height="100">
    <box label="pair" occluded="0" outside="0" keyframe="0" xtl="10.00" ytl="5.00" xbr="30.00" ybr="15.00" z_order="0">
    </box>
  </image>
</annotations>