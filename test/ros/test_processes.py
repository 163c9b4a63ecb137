import os
import socket

from ssp_localization.ros.processes import is_in_use, private_domain


def test_a_domain_is_in_use_while_one_of_its_ports_is_taken():
    with private_domain(), socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as node:
        domain = int(os.environ["ROS_DOMAIN_ID"])
        assert not is_in_use(domain)
        node.bind(("127.0.0.1", 7410 + 250 * domain))  # the first participant's, by RTPS
        assert is_in_use(domain)
