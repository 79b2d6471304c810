blueprint:
  name: edgekde visit notification
  description: Sends one notification with a picture for each visit. The camera needs `snapshots = true`.
  domain: automation
  homeassistant:
    min_version: 2024.10.0
  input:
    motion:
      name: Motion sensor
      description: The camera's motion sensor, or that of one of its zones.
      selector:
        entity:
          filter:
            domain: binary_sensor
            device_class: motion
    snapshot:
      name: Snapshot
      description: The same camera's snapshot.
      selector:
        entity:
          filter:
            domain: image
    notify:
      name: Notify action
      description: The action that reaches your phone, such as `notify.mobile_app_my_phone`.
      selector:
        text:
    gap_s:
      name: Time between visits
      description: Motion that comes back within this time belongs to the same visit.
      default: 60
      selector:
        number:
          min: 1
          max: 3600
          unit_of_measurement: s
    only_when_away:
      name: Only when nobody is home
      default: false
      selector:
        boolean:

# One run lasts for a whole visit, and motion during a run starts no other.
mode: single
max_exceeded: silent

variables:
  motion: !input motion
  snapshot: !input snapshot
  gap_s: !input gap_s
  only_when_away: !input only_when_away

triggers:
  - trigger: state
    entity_id: !input motion
    to: "on"

conditions:
  - "{{ not only_when_away or states('zone.home') | int(0) == 0 }}"

actions:
  # The picture follows the motion by up to 2 s. An image's state is the time at which its picture came.
  - wait_template: "{{ as_timestamp(states(snapshot), 0) > as_timestamp(trigger.to_state.last_changed) - 0.5 }}"
    timeout: 5
  - action: !input notify
    data:
      title: "{{ trigger.to_state.name }}"
      message: Motion detected.
      # No picture is better than that of an earlier visit.
      data: "{{ {'image': '/api/image_proxy/' ~ snapshot} if wait.completed else {} }}"
  - repeat:
      sequence:
        - wait_template: "{{ not is_state(motion, 'on') }}"
        - wait_template: "{{ is_state(motion, 'on') }}"
          timeout: "{{ gap_s }}"
      until: "{{ not wait.completed }}"
